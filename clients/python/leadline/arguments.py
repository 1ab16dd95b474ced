"""A trial's parameters as the function of `optimize` takes them."""

import inspect
import math
import os
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from leadline import documents
from leadline.errors import InvalidArgument, quoted
from leadline.values import Trial
from leadline.vocabulary import Vocabulary

Texts = Collection[tuple[str, str]]  # parameters, each with a choice that was given as text

_BOOLEANS = {"true": True, "false": False}


def given_as_text(source: object) -> Texts:
    """A campaign stores every choice as text. Only its file or dict, once checked, tells "1" from 1."""
    document = documents.load(Path(source)) if isinstance(source, str | os.PathLike) else source
    if not isinstance(document, Mapping):
        return ()
    return {
        (parameter["name"], choice)
        for holder in (document, *_listed(document, "families"))
        for parameter in _listed(holder, "parameters")
        for choice in _listed(parameter, "choices")
        if isinstance(choice, str) and "name" in parameter
    }


def of(trial: Trial, vocabulary: Vocabulary, texts: Texts) -> dict[str, Any]:
    declared, arguments = vocabulary.parameters_of(trial.family), dict(trial.parameters)
    for name, value in trial.parameters.items():
        if isinstance(value, str):
            arguments[name] = value if (name, value) in texts else _meant(value)
        elif _is_whole(declared[name]):
            arguments[name] = int(value)
    return arguments


def bound(function: Callable[..., Any], arguments: dict[str, Any]) -> Callable[[], Any]:
    """The call by name if the signature takes that, and else with one dict."""
    try:
        signature = inspect.signature(function)
    except TypeError, ValueError:
        return lambda: function(arguments)
    with suppress(TypeError):
        signature.bind(**arguments)
        return lambda: function(**arguments)
    with suppress(TypeError):
        signature.bind(arguments)
        return lambda: function(arguments)
    problem = f"takes {signature}; let it take {', '.join(map(quoted, arguments))} by name, or one dict"
    raise InvalidArgument(problem, field="function")


def _listed(holder: Mapping[str, Any], key: str) -> list[Any]:
    return [] if (items := holder.get(key)) is None else list(items)


def _meant(choice: str) -> object:
    """As text, "false" would count as true. A spelling such as 007 or 1.10 stays text."""
    for kind in (int, float):
        with suppress(ValueError, OverflowError):
            if str(number := kind(choice)) == choice and math.isfinite(number):
                return number
    return _BOOLEANS.get(choice.lower(), choice)


def _is_whole(parameter: Mapping[str, Any]) -> bool:
    grid = (parameter.get("min", 0), parameter["step"]) if parameter.get("step") else parameter.get("values", ())
    return bool(grid) and all(float(number).is_integer() for number in grid)
