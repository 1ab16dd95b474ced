"""A message from a caller's JSON, for HTTP and SiLA. Unlike a campaign file, it can name no file to open."""

import json
from typing import Any

from google.protobuf import json_format
from google.protobuf.message import Message

from leadline.errors import InvalidArgument, quoted, unknown

_LONGEST_PROBLEM = 500  # characters; protobuf quotes the input


def read[Filled: Message](text: str | bytes, message: Filled) -> Filled:
    try:
        fields = json.loads(text or "{}", object_pairs_hook=_without_repeats)
        return json_format.ParseDict(_checked(fields, message.DESCRIPTOR, ""), message)
    except (ValueError, json_format.ParseError, OverflowError, RecursionError) as failure:
        problem = str(failure)[:_LONGEST_PROBLEM].encode(errors="replace").decode()
        raise InvalidArgument(f"the request is not a {message.DESCRIPTOR.name} in JSON: {problem}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        raise InvalidArgument("an object has the same key twice; remove one")
    return fields


def _checked(fields: object, kind: Any, path: str) -> dict[str, Any]:
    """Refuses what protobuf would misread, such as true for 1.0, or [] for a message.

    One item may stand for a list of one, as MATLAB and R write it.
    """
    if not isinstance(fields, dict):
        raise InvalidArgument(f"{'' if path else 'the request '}must be a JSON object, such as {{}}", field=path)
    checked: dict[str, Any] = {}
    for key, value in fields.items():
        field = kind.fields_by_camelcase_name.get(key) or kind.fields_by_name.get(key) if key.isidentifier() else None
        if field is None:
            raise InvalidArgument(unknown("key", key, kind.fields_by_camelcase_name), field=path)
        place = f"{path}.{field.name}" if path else field.name
        if field.name in checked:
            raise InvalidArgument(f"is given again as {quoted(key)}; remove one", field=place)
        if value is None:
            checked[field.name] = None
        elif field.is_repeated:
            items = value if isinstance(value, list) else [value]
            checked[field.name] = [_item(item, field, f"{place}[{at}]") for at, item in enumerate(items)]
        else:
            checked[field.name] = _item(value, field, place)
    return checked


def _item(value: object, field: Any, path: str) -> object:
    if field.message_type is not None:
        return _checked(value, field.message_type, path)
    if isinstance(value, dict | list) or isinstance(value, bool) != (field.type == field.TYPE_BOOL):
        wanted = {field.TYPE_BOOL: "true or false"} | dict.fromkeys(
            (field.TYPE_STRING, field.TYPE_BYTES, field.TYPE_ENUM), "text"
        )
        raise InvalidArgument(f"must be {wanted.get(field.type, 'a number')}", field=path)
    if field.type in (field.TYPE_STRING, field.TYPE_BYTES, field.TYPE_ENUM) and isinstance(value, str):
        value.encode()  # half of a surrogate pair is a ValueError here, and a SystemError in protobuf
    elif field.type == field.TYPE_BYTES:
        raise InvalidArgument("must be text in base64", field=path)
    if (enum := field.enum_type) and not any(value in (each.name, each.number) for each in enum.values):
        known = ", ".join(each.name for each in enum.values if each.number)
        raise InvalidArgument(f"is {quoted(str(value))}; use one of {known}", field=path)
    return value
