"""The OpenAPI description of the gateway, from a service's descriptors and the protos' comments."""

import functools
from collections.abc import Iterator
from importlib import metadata, resources
from typing import Any

from google.protobuf.descriptor import FieldDescriptor, MethodDescriptor, ServiceDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorSet

from leadline import errors
from leadline_services.coordinator.web import gateway

Schema = dict[str, Any]

LINES = "application/x-ndjson"
_JSON = "application/json"
_SCALARS: dict[int, Schema] = {
    FieldDescriptor.TYPE_BOOL: {"type": "boolean"},
    FieldDescriptor.TYPE_BYTES: {"type": "string", "format": "byte"},
    FieldDescriptor.TYPE_DOUBLE: {"type": "number", "format": "double"},
    FieldDescriptor.TYPE_INT32: {"type": "integer", "format": "int32"},
    FieldDescriptor.TYPE_INT64: {"type": "string", "format": "int64", "pattern": "^-?[0-9]{1,19}$"},
    FieldDescriptor.TYPE_STRING: {"type": "string"},
}
_ERROR_FIELDS = {
    "code": {"type": "integer", "description": "The HTTP status."},
    "status": {"type": "string", "enum": ["INTERNAL", *errors.BY_CODE]},
    "message": {"type": "string", "description": "The problem and its remedy."},
    "field": {"type": "string", "description": "The input at fault, as the protos spell it; or empty."},
}
_ERROR = {
    "type": "object",
    "required": ["error"],
    "properties": {"error": {"type": "object", "required": list(_ERROR_FIELDS), "properties": _ERROR_FIELDS}},
}
_SECONDS = {
    "name": "seconds",
    "in": "query",
    "description": "Over HTTP the stream ends after this long.",
    "schema": {"type": "integer", "minimum": 1, "maximum": gateway.MOST_SECONDS, "default": gateway.USUAL_SECONDS},
}
# The lists in descriptor.proto whose items may have a comment.
_CHILDREN = ("message_type", "enum_type", "service", "field", "method", "value")


@functools.cache
def describe(service: ServiceDescriptor) -> Schema:
    """In version 3.0, which more generators read than 3.1."""
    schemas: dict[str, Schema] = {"Error": _ERROR}
    paths = {f"/v1/{method.name}": {"post": _operation(method, schemas)} for method in service.methods}
    return {
        "openapi": "3.0.3",
        "info": {"title": "Leadline", "version": metadata.version("leadline"), **_about(service.full_name)},
        "paths": paths,
        "security": [{"token": []}, {}],  # a server on loopback may have no tokens
        "components": {"schemas": schemas, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _operation(method: MethodDescriptor, schemas: dict[str, Schema]) -> Schema:
    answer = {LINES if method.server_streaming else _JSON: {"schema": _message(method.output_type, schemas)}}
    meaning = "One on each line. If it fails midway, the last is an Error." if method.server_streaming else "Done."
    return {
        "operationId": method.name,
        **_about(method.full_name),
        "parameters": [_SECONDS] if method.name in gateway.ENDLESS else [],
        "requestBody": {"required": True, "content": {_JSON: {"schema": _message(method.input_type, schemas)}}},
        "responses": {
            "200": {"description": meaning, "content": answer},
            "default": {"description": "Refused, or failed.", "content": {_JSON: {"schema": _reference("Error")}}},
        },
    }


def _message(kind: Any, schemas: dict[str, Schema]) -> Schema:
    """A reference to it. It joins `schemas`, with all that it holds."""
    if kind.name not in schemas:
        properties = {field.json_name: _field(field, schemas) for field in kind.fields}
        schemas[kind.name] = {"type": "object", **_about(kind.full_name), "properties": properties}
    return _reference(kind.name)


def _field(field: Any, schemas: dict[str, Schema]) -> Schema:
    about = _about(field.full_name)
    if field.message_type is not None:
        item = _message(field.message_type, schemas)
    elif (enum := field.enum_type) is not None:
        names = list(enum.values_by_name)
        meanings = [f"- {name}: {text}" for name in names if (text := _comments().get(f"{enum.full_name}.{name}"))]
        description = "\n".join([_comments().get(enum.full_name, ""), *meanings])
        schemas[enum.name] = {"type": "string", "description": description, "enum": names}
        item = _reference(enum.name)
    elif field.type == field.TYPE_DOUBLE and "NaN" in about.get("description", ""):
        item = {"oneOf": [_SCALARS[field.type], {"type": "string", "enum": ["NaN"]}]}
    else:
        item = _SCALARS[field.type]
    if field.is_repeated:
        return {"type": "array", "items": item, **about}
    return {"allOf": [item], **about} if about and "$ref" in item else item | about  # a $ref hides its siblings


def _reference(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _about(full_name: str) -> dict[str, str]:
    return {"description": text} if (text := _comments().get(full_name)) else {}


@functools.cache
def _comments() -> dict[str, str]:
    """By full name. The stubs' own descriptors have none, so `make stubs` writes these beside them."""
    files = FileDescriptorSet.FromString((resources.files("leadline.v1") / "coordinator_pb2.binpb").read_bytes())
    comments = {}
    for file in files.file:
        at = {tuple(place.path): place.leading_comments for place in file.source_code_info.location}
        for name, path in _declarations(file, file.package, ()):
            comments[name] = at.get(path, "").replace("\n ", "\n").strip()
    return comments


def _declarations(parent: Any, name: str, path: tuple[int, ...]) -> Iterator[tuple[str, tuple[int, ...]]]:
    for part, children in parent.ListFields():
        if part.name in _CHILDREN:
            for index, child in enumerate(children):
                found = f"{name}.{child.name}", (*path, part.number, index)
                yield found
                yield from _declarations(child, *found)
