"""The JSON Schema of campaign files: CampaignSpec's fields and comments, in the forms that specs.py reads."""

import ast
import re
from functools import cache
from importlib import resources
from itertools import pairwise
from pathlib import PurePosixPath
from typing import Any

from google.protobuf.descriptor import FieldDescriptor

from leadline.v1 import campaign_pb2

Schema = dict[str, Any]

_TEXT = {"type": ["string", "number", "boolean"]}  # a name or a choice may be written 007 or true
_SCALARS = {
    FieldDescriptor.CPPTYPE_STRING: _TEXT,
    FieldDescriptor.CPPTYPE_BOOL: {"type": ["boolean"]},
    FieldDescriptor.CPPTYPE_DOUBLE: {"type": ["number"]},
}
_VALUES = {"type": ["object"], "additionalProperties": {"type": [*_TEXT["type"], "null"]}}
_PATH = "In a file, the path of a CSV or .xlsx table, relative to it."
_OPTIONS = re.compile(r'(?:"\w+"(?:, | or )?)+(?=\.)')  # a comment that starts by listing the allowed words


def campaign_file() -> Schema:
    definitions: Schema = {}
    root = _message(campaign_pb2.CampaignSpec.DESCRIPTOR, definitions)
    draft = "http://json-schema.org/draft-07/schema#"  # the one that editors know best
    return {"$schema": draft, "title": "Leadline campaign", **root, "definitions": definitions}


def _message(message: Any, definitions: Schema) -> Schema:
    comments, properties = _comments(message.file.name), {}
    for field in message.fields:
        form, comment = _field(field, definitions), comments.get(f"{message.name}.{field.name}", "")
        described = {**form, "type": [*form["type"], "null"]}  # a key with no value is left out
        if description := f"{comment} {form.get('description', '')}".strip():
            described["description"] = description
        if options := _OPTIONS.match(comment):
            described["examples"] = re.findall(r'"(\w+)"', options[0])
        properties[field.name] = described
    return {"type": ["object"], "properties": properties, "additionalProperties": False}


def _field(field: Any, definitions: Schema) -> Schema:
    message = field.message_type
    match f"{field.containing_type.name}.{field.name}", message and message.name:
        case _, "Value":
            return _VALUES
        case "CampaignSpec.candidates", _:
            return {"type": ["string", "array"], "items": _VALUES, "description": f"{_PATH} Or a list of settings."}
        case _, "Table":
            return {"type": ["string"], "description": _PATH}
        case "CampaignSpec.transfer_from", _:
            objectives = _field(field.containing_type.fields_by_name["objectives"], definitions)
            keys = {"file": {"type": "string", "description": _PATH}, "objectives": objectives}
            item = {"properties": keys, "required": ["file"], "additionalProperties": False}
            return {"type": ["array"], "items": {"type": [*_TEXT["type"], "object"], **item}}
        case "ChoiceDescriptor.values", _:
            return {"type": ["array"], "items": {"type": ["number", "null"]}}
    one: Schema = _message(message, definitions) if message else _SCALARS.get(field.cpp_type, {"type": ["integer"]})
    if not field.is_repeated:
        return one
    if message:
        definitions[message.name], one = one, {"$ref": f"#/definitions/{message.name}"}
    if field.name == "descriptors":
        return {"type": ["array", "string"], "items": one, "description": f"{_PATH} Or a list."}
    return {"type": ["array"], "items": one}


@cache
def _comments(proto: str) -> dict[str, str]:
    """By MESSAGE.FIELD. Descriptors lose the comments, but the type stubs beside them have them as docstrings."""
    stub = resources.files("leadline.v1").joinpath(f"{PurePosixPath(proto).stem}_pb2.pyi").read_text(encoding="utf-8")
    comments = {}
    for message in (node for node in ast.parse(stub).body if isinstance(node, ast.ClassDef)):
        for node, following in pairwise(message.body):
            match node, following:
                case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(comment))):
                    comments[f"{message.name}.{name}"] = comment
                case ast.FunctionDef(name=name) as getter, _:
                    comments[f"{message.name}.{name}"] = ast.get_docstring(getter) or ""
    return {name: " ".join(comment.split()) for name, comment in comments.items()}
