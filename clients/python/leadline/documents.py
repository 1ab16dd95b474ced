"""A YAML 1.2 or JSON file as dicts, lists and scalars. Numbers and booleans keep their spelling."""

import json
import re
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode
from ruamel.yaml.scanner import Scanner
from ruamel.yaml.tokens import DirectiveToken

from leadline import files, limits
from leadline.errors import InvalidArgument, quoted
from leadline.scalars import Spelled

_TOO_DEEP = f"nests more than {limits.FILE_DEPTH} levels deep; flatten it"
_LONGEST_CAUSE = 200  # characters of the parser's message, which quotes the file
_VALUE_MARK = re.compile(r"[,:\[{]|[-?](?!\S)")  # YAML has one of these for each item and each pair


def load(path: Path) -> object:
    text = files.read_text(path, limits.FILE_MEGABYTES, "UTF-8")
    try:
        return _json(text, path) if path.suffix.lower() == ".json" else _yaml(text, path)
    except RecursionError:
        raise InvalidArgument(_TOO_DEEP, field=str(path)) from None
    except json.JSONDecodeError as failure:
        raise InvalidArgument(f"is not valid JSON: {failure.msg}", field=files.place(path, failure.lineno)) from None
    except MarkedYAMLError as failure:
        mark = failure.problem_mark or failure.context_mark
        problem = ", ".join(part for part in (failure.context, failure.problem) if part)[:_LONGEST_CAUSE]
        raise InvalidArgument(f"is not valid YAML: {problem}", field=files.place(path, mark.line + 1)) from None
    # ruamel.yaml lets the others out for a value that does not fit its tag, or a list as a key.
    except (YAMLError, ValueError, LookupError, TypeError, OverflowError, AssertionError) as failure:
        problem = " ".join(str(failure).split())[:_LONGEST_CAUSE]
        raise InvalidArgument(f"cannot be read: {problem}", field=str(path)) from None


def _json(text: str, path: Path) -> object:
    def mapping(pairs: list[tuple[str, object]]) -> dict[str, object]:
        read: dict[str, object] = {}
        for key, value in pairs:
            if key in read:
                raise InvalidArgument(_twice(key), field=str(path))
            read[key] = value
        return read

    return json.loads(text, object_pairs_hook=mapping, parse_float=lambda written: Spelled(float(written), written))


def _yaml(text: str, path: Path) -> object:
    # Counted before they are parsed, which is slow.
    limits.at_most(len(_VALUE_MARK.findall(text)), limits.FILE_VALUES, "commas, colons, brackets and dashes", str(path))
    yaml = YAML(typ="safe", pure=True)
    yaml.Scanner, yaml.Constructor = partial(_Scanner, path), _Constructor
    with warnings.catch_warnings(action="ignore"):
        if (root := yaml.compose(text)) is None:
            return None
        _check(root, path, 0, {})
        return yaml.constructor.construct_document(root)


def _check(node: Node, path: Path, depth: int, sizes: dict[int, int]) -> int:
    """Refuses duplicate keys, and what is too deep or too large. Returns how many values the node expands to."""
    if isinstance(node, ScalarNode):
        return 1 + len(node.value) // 100  # long text, often repeated, is as large as many values
    if id(node) not in sizes:
        if depth == limits.FILE_DEPTH:
            raise InvalidArgument(_TOO_DEEP, field=_place(path, node))
        children = node.value
        if isinstance(node, MappingNode):
            _require_distinct([key for key, _ in node.value if isinstance(key, ScalarNode)], path)
            children = [child for pair in node.value for child in pair]
        sizes[id(node)] = 1 + sum(_check(child, path, depth + 1, sizes) for child in children)
        if sizes[id(node)] > limits.FILE_VALUES:
            problem = f"expands to over {limits.FILE_VALUES:,} values; use fewer aliases"
            raise InvalidArgument(problem, field=_place(path, node))
    return sizes[id(node)]


def _require_distinct(keys: list[ScalarNode], path: Path) -> None:
    seen = set()
    for key in keys:
        if key.value in seen:
            raise InvalidArgument(_twice(key.value), field=_place(path, key))
        seen.add(key.value)


def _twice(key: str) -> str:
    return f"the key {quoted(key)} is given twice; remove one"


def _place(path: Path, node: Node) -> str:
    return files.place(path, node.start_mark.line + 1)


class _Scanner(Scanner):
    """Refuses what would take far more time or memory than its length suggests, before it does."""

    def __init__(self, path: Path, loader: YAML) -> None:
        super().__init__(loader)
        self._path = path

    def fetch_flow_collection_start(self, *args: Any, **kwargs: Any) -> None:
        # ruamel.yaml looks 1,024 characters ahead before its own `max_depth` applies, at a cost of depth squared.
        if self.flow_level == limits.FILE_DEPTH:
            raise InvalidArgument(_TOO_DEEP, field=self._place())
        super().fetch_flow_collection_start(*args, **kwargs)

    def scan_directive(self) -> DirectiveToken:
        # A %TAG's prefix is copied for each use, and the base-60 numbers of YAML 1.1 take quadratic time.
        place = self._place()
        token: DirectiveToken = super().scan_directive()
        if (token.name, token.value) != ("YAML", (1, 2)):
            raise InvalidArgument("is a directive other than %YAML 1.2; remove the line", field=place)
        return token

    def fetch_tag(self) -> None:
        self._require_short("a tag", r"\s")
        super().fetch_tag()

    def scan_block_scalar_ignored_line(self, start_mark: Any) -> Any:
        self._require_short("a comment or spaces", r"[\r\n]")
        return super().scan_block_scalar_ignored_line(start_mark)

    def _require_short(self, what: str, end: str) -> None:
        # ruamel.yaml gathers these a character at a time, at a cost of length squared.
        ahead = self.reader.prefix(limits.FILE_TAG + 1).rstrip("\0")  # the reader ends the text with a NUL
        if len(ahead) > limits.FILE_TAG and not re.search(end, ahead):
            raise InvalidArgument(f"has {what} of over {limits.FILE_TAG:,} characters; shorten it", field=self._place())

    def _place(self) -> str:
        return files.place(self._path, self.reader.line + 1)


class _Constructor(SafeConstructor):
    """A subclass, so that other users of ruamel.yaml in this process keep the ordinary types."""


def _spelled(construct: Callable[[Any, Node], Any]) -> Callable[[Any, Node], Spelled]:
    return lambda constructor, node: Spelled(construct(constructor, node), node.value)


_Constructor.add_constructor("tag:yaml.org,2002:bool", _spelled(SafeConstructor.construct_yaml_bool))
_Constructor.add_constructor("tag:yaml.org,2002:int", _spelled(SafeConstructor.construct_yaml_int))
_Constructor.add_constructor("tag:yaml.org,2002:float", _spelled(SafeConstructor.construct_yaml_float))
# YAML 1.2 has neither dates nor a special meaning for "=".
_Constructor.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)
_Constructor.add_constructor("tag:yaml.org,2002:value", SafeConstructor.construct_yaml_str)
