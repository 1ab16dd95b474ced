"""A campaign file or dict as a CampaignSpec. The proto's descriptor leads, so a new field needs no change here."""

import math
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from leadline import messages, scalars
from leadline.errors import InvalidArgument, unknown
from leadline.v1 import campaign_pb2, space_pb2
from leadline.vocabulary import Vocabulary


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


def simulator(document: Mapping[str, object]) -> space_pb2.Simulator:
    message = space_pb2.Simulator()
    _Filler(Path()).fill_whole(message, document, "simulator")
    return message


class _Filler:
    """Two kinds of field are written otherwise than in the proto: Values as a mapping, and a Table as a CSV's path."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._tables: list[tuple[space_pb2.Table, Path]] = []

    def fill_whole(self, message: Message, document: object, path: str) -> None:
        self._fill(message, document, path)
        if self._tables:  # last, because what the campaign declares says which columns are text
            from leadline.sheets import columns

            declared = Vocabulary.of(messages.read_document(message))
            for table, file in self._tables:
                table.CopyFrom(columns.read_table(file, declared))

    def _fill(self, message: Message, document: object, path: str) -> None:
        fields = message.DESCRIPTOR.fields_by_name
        if not isinstance(document, Mapping):
            raise scalars.wrong(document, f"a mapping with keys from: {', '.join(fields)}", path)
        message.SetInParent()
        for key, value in scalars.pairs(document, path or "spec"):
            if key not in fields:
                raise InvalidArgument(unknown("key", key, fields), field=path)
            if value is not None:
                self._set(message, fields[key], value, f"{path}.{key}" if path else key)

    def _set(self, message: Message, field: Any, value: object, path: str) -> None:
        target = getattr(message, field.name)
        if field.is_repeated and field.message_type is space_pb2.Value.DESCRIPTOR:
            target.extend(messages.write_values(value, {}, path))
            for each in target:
                _finite(each.number, f"{path}.{each.name}")
        elif field.is_repeated:
            if isinstance(value, str | bytes | Mapping | set | frozenset) or not isinstance(value, Iterable):
                raise scalars.wrong(value, "a list", path)
            for at, item in enumerate(value):
                if field.message_type is None:
                    target.append(_scalar(field, item, f"{path}[{at}]"))
                else:
                    self._fill(target.add(), item, f"{path}[{at}]")
        elif field.message_type is space_pb2.Table.DESCRIPTOR:
            if not isinstance(value, str | os.PathLike):
                raise scalars.wrong(value, "the path of a CSV file", path)
            self._tables.append((target, self._folder / value))
        elif field.message_type is not None:
            self._fill(target, value, path)
        else:
            setattr(message, field.name, _scalar(field, value, path))


def _scalar(field: FieldDescriptor, value: object, path: str) -> object:
    match field.cpp_type:
        case FieldDescriptor.CPPTYPE_STRING:
            if value is None:
                raise InvalidArgument("is empty; give text, with quotes around the word null", field=path)
            return scalars.text(value, path)
        case FieldDescriptor.CPPTYPE_BOOL:
            return scalars.boolean(value, path)
        case FieldDescriptor.CPPTYPE_DOUBLE | FieldDescriptor.CPPTYPE_FLOAT:
            return _finite(scalars.number(value, path), path)
        case FieldDescriptor.CPPTYPE_INT64:
            return scalars.whole(value, path, 64)
        case _:
            return scalars.whole(value, path)


def _finite(number: float, path: str) -> float:
    if not math.isfinite(number):
        raise InvalidArgument(f"is {number}; give a finite number", field=path)
    return number
