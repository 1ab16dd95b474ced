"""A campaign file or dict as a CampaignSpec. The proto's descriptor leads, so a new field needs no change here."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from leadline import limits, messages, scalars
from leadline.errors import InvalidArgument, quoted, unknown
from leadline.sheets import reader
from leadline.v1 import campaign_pb2, space_pb2
from leadline.vocabulary import Vocabulary

# Lists whose items are costly to read here. The server checks the others, once they are known to end.
_LONGEST = {"transfer_from": limits.SOURCES, "families": limits.FAMILIES, "parameters": limits.PARAMETERS}


def load(source: object) -> campaign_pb2.CampaignSpec:
    if isinstance(source, campaign_pb2.CampaignSpec):
        return source
    folder, origin = Path(), "spec"
    if isinstance(source, str | os.PathLike):
        from leadline import documents

        path = Path(source)
        folder, origin, source = path.parent, str(path), documents.load(path)
    if not isinstance(source, Mapping):
        raise scalars.wrong(source, "a mapping with the keys name, parameters and objectives", origin)
    spec = campaign_pb2.CampaignSpec()
    _Filler(folder).fill_whole(spec, source, "")
    return spec


def changes(document: Mapping[str, object], current: Mapping[str, Any]) -> tuple[campaign_pb2.CampaignSpec, list[str]]:
    """Some keys of a campaign as a spec, with the mask that names them."""
    document, mask = dict(document), list(document)
    if "time_limit" in document:
        if "simulator" in document:
            raise InvalidArgument("belongs inside the simulator that is given; move it there", field="time_limit")
        document["simulator"] = {"time_limit": document.pop("time_limit")}
        mask[mask.index("time_limit")] = "simulator.time_limit"
    spec = campaign_pb2.CampaignSpec()
    _Filler(Path(), current).fill_whole(spec, document, "")
    if spec.sources and "sources" not in mask:
        mask.append("sources")
    return spec, mask


def simulator(document: Mapping[str, object]) -> space_pb2.Simulator:
    message = space_pb2.Simulator()
    _Filler(Path()).fill_whole(message, document, "simulator")
    return message


class _Filler:
    """Some fields are written otherwise than in the proto.

    Values are a mapping. A Table, or a parameter's descriptors, may be a CSV's path, and candidates a list of settings.
    The shape of `deposition` may be an outline's path, and then becomes the simulator's table.
    An item of `transfer_from` may be a CSV's path, and then adds to the sources.
    """

    def __init__(self, folder: Path, current: Mapping[str, Any] | None = None) -> None:
        self._folder = folder
        self._current = current or {}  # the campaign, when only some of its keys are given
        self._tables: list[tuple[space_pb2.Table, object, str]] = []
        self._descriptors: list[tuple[space_pb2.Parameter, Path, str]] = []
        self._sources: list[tuple[campaign_pb2.SourceTable, bool]] = []  # files, and whether more than a path was given

    def fill_whole(self, message: Message, document: object, path: str) -> None:
        self._fill(message, document, path)
        # Files come last, because what the campaign declares says how to read them.
        if self._tables:
            campaign = {**self._current, **messages.read_document(message)}
            for table, source, field in self._tables:
                table.CopyFrom(self._table(source, campaign, field))
        if self._sources and isinstance(message, campaign_pb2.CampaignSpec):
            self._read_sources(message)
        for parameter, file, field in self._descriptors:
            from leadline.sheets import descriptors

            if not parameter.choices:
                raise InvalidArgument(f"is for choices, and {quoted(parameter.name)} has none; list them", field=field)
            parameter.descriptors.extend(descriptors.read(file, parameter))

    def _read_sources(self, spec: campaign_pb2.CampaignSpec) -> None:
        """A file is not read if `sources` has it, or if it is gone and the campaign has it."""
        given = {source.name for source in spec.sources}
        declared = Vocabulary.of({**self._current, **messages.read_document(spec)})
        for source, is_described in self._sources:
            if source.name in given:
                continue
            given.add(source.name)
            file = self._folder / source.name
            stored = [each for each in self._current.get("sources", ()) if each["name"] == source.name]
            if stored and not is_described:
                source.objectives.extend(space_pb2.Objective(**goal) for goal in stored[0].get("objectives", ()))
            if stored and not reader.locate(file)[0].exists():
                for each in stored:
                    spec.sources.add(name=source.name, family=each.get("family", ""), objectives=source.objectives)
            else:
                from leadline.sheets import sources

                spec.sources.extend(sources.read(file, source, declared))

    def _source_name(self, item: object, path: str) -> object:
        source = campaign_pb2.SourceTable()
        if isinstance(item, Mapping):
            for key in dict(scalars.pairs(item, path)).keys() - {"file", "objectives"}:
                raise InvalidArgument(unknown("key", key, ("file", "objectives")), field=path)
            if not isinstance(file := item.get("file"), str | os.PathLike):
                raise scalars.wrong(file, "the path of a CSV file", f"{path}.file")
            self._fill(source, {"name": os.fspath(file), "objectives": item.get("objectives")}, path)
        elif isinstance(item, os.PathLike) or (isinstance(item, str) and reader.is_table(item)):
            source.name = scalars.text(os.fspath(item), path)
        else:
            return item
        self._sources.append((source, isinstance(item, Mapping)))
        return source.name

    def _table(self, source: object, campaign: Mapping[str, Any], field: str) -> space_pb2.Table:
        declared = Vocabulary.of(campaign)
        if isinstance(source, str | os.PathLike):
            from leadline.sheets import columns

            only_parameters = field == "candidates" and "simulator" not in campaign  # a simulator may have more
            return columns.read_table(self._folder / source, declared, only_parameters=only_parameters)
        if field != "candidates":
            raise scalars.wrong(source, "the path of a CSV file", field)
        if isinstance(source, Mapping) and not source:  # as in `Campaign.spec`, where it stands for the stored ones
            return space_pb2.Table()
        if isinstance(source, Mapping | set | frozenset) or not isinstance(source, Iterable):
            raise scalars.wrong(source, "a list of settings, or the path of a CSV file", field)
        return _listed_candidates(list(islice(scalars.rows(source, field), limits.TRIALS + 1)), declared)

    def _fill(self, message: Message, document: object, path: str) -> None:
        fields = message.DESCRIPTOR.fields_by_name
        if not isinstance(document, Mapping):
            raise scalars.wrong(document, f"a mapping with keys from: {', '.join(fields)}", path)
        message.SetInParent()
        if isinstance(message, space_pb2.Simulator):
            document = self._without_shape_file(message, document)
        for key, value in scalars.pairs(document, path or "spec"):
            if key not in fields:
                raise InvalidArgument(unknown("key", key, fields), field=path or "spec")
            if value is not None:
                self._set(message, fields[key], value, f"{path}.{key}" if path else key)

    def _without_shape_file(self, message: space_pb2.Simulator, document: Mapping[Any, Any]) -> Mapping[Any, Any]:
        settings = document.get("settings")
        if document.get("name") != "deposition" or not isinstance(settings, Mapping):
            return document
        shape = settings.get("shape")
        if not (isinstance(shape, os.PathLike) or (isinstance(shape, str) and {".", "/", os.sep} & set(shape))):
            return document
        if document.get("table") is not None:
            raise InvalidArgument("is a second outline beside the shape's file; remove one", field="simulator.table")
        from leadline.sheets import outlines

        message.table.CopyFrom(outlines.read(self._folder / shape))
        return {**document, "settings": {name: value for name, value in settings.items() if name != "shape"}}

    def _set(self, message: Message, field: Any, value: object, path: str) -> None:
        target = getattr(message, field.name)
        if field.is_repeated and field.message_type is space_pb2.Value.DESCRIPTOR:
            target.extend(messages.write_values(value, {}, path))
            for each in target:
                _finite(each.number, f"{path}.{each.name}")
        elif field.name == "descriptors" and isinstance(value, str | os.PathLike):
            assert isinstance(message, space_pb2.Parameter)
            self._descriptors.append((message, self._folder / value, path))
        elif field.is_repeated:
            if isinstance(value, str | bytes | Mapping | set | frozenset) or not isinstance(value, Iterable):
                raise scalars.wrong(value, "a list", path)
            for at, item in enumerate(value):
                limits.at_most(at + 1, _LONGEST.get(field.name, limits.TRIALS), "items or more", path)
                if field.name == "transfer_from":
                    target.append(_scalar(field, self._source_name(item, f"{path}[{at}]"), f"{path}[{at}]"))
                elif field.message_type is None:
                    target.append(_scalar(field, item, f"{path}[{at}]"))
                else:
                    self._fill(target.add(), item, f"{path}[{at}]")
        elif field.message_type is space_pb2.Table.DESCRIPTOR:
            self._tables.append((target, value, path))
        elif field.message_type is not None:
            self._fill(target, value, path)
        else:
            setattr(message, field.name, _scalar(field, value, path))


def _listed_candidates(settings: Sequence[object], declared: Vocabulary) -> space_pb2.Table:
    if not settings:
        raise InvalidArgument("is empty; give at least one setting, or leave it out", field="candidates")
    limits.at_most(len(settings), limits.TRIALS, "rows or more", "candidates")
    table = space_pb2.Table()
    columns: dict[str, space_pb2.Column] = {}
    for at, setting in enumerate(settings):
        field = f"candidates[{at}]"
        values = messages.write_values(setting, declared.choices, field)
        if at == 0:
            columns = {value.name: table.columns.add(name=value.name) for value in values}
        for name in sorted(columns.keys() ^ {value.name for value in values}):
            raise InvalidArgument(f"differs from the first in {quoted(name)}; give each every parameter", field=field)
        for value in values:
            if value.HasField("number"):
                columns[value.name].numbers.append(_finite(value.number, f"{field}.{value.name}"))
            elif value.name in declared.parameters and value.name not in declared.choices:
                raise scalars.wrong(value.text, "a number", f"{field}.{value.name}")
            else:
                columns[value.name].texts.append(value.text)
    return table


def _scalar(field: FieldDescriptor, value: object, path: str) -> object:
    match field.cpp_type:
        case FieldDescriptor.CPPTYPE_STRING:
            if value is None:
                raise InvalidArgument("is empty; give text, with quotes around the word null", field=path)
            return scalars.text(value, path)
        case FieldDescriptor.CPPTYPE_BOOL:
            return scalars.boolean(value, path)
        case FieldDescriptor.CPPTYPE_DOUBLE | FieldDescriptor.CPPTYPE_FLOAT:
            if field.containing_type is space_pb2.ChoiceDescriptor.DESCRIPTOR:  # where NaN means "not known"
                return math.nan if value is None else scalars.number(value, path)
            return _finite(scalars.number(value, path), path)
        case FieldDescriptor.CPPTYPE_INT64:
            return scalars.whole(value, path, 64)
        case _:
            return scalars.whole(value, path)


def _finite(number: float, path: str) -> float:
    if not math.isfinite(number):
        raise InvalidArgument(f"is {number}; give a finite number", field=path)
    return number
