"""Checks requests and replies against BrAPI 2.1's own OpenAPI files."""

import re
from functools import cache

import jsonschema
import yaml

from tests.sites import shared


@cache
def _document():
    paths, components = {}, {}
    for file in sorted((shared().parent / "brapi").rglob("*.yaml")):
        part = yaml.load(file.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        paths |= part.get("paths") or {}
        for kind, named in (part.get("components") or {}).items():
            components.setdefault(kind, {}).update(named or {})
    return paths, components


def _resolved(node):
    if isinstance(node, list):
        return [_resolved(item) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        kind, name = node["$ref"].split("/")[-2:]
        return _resolved(_document()[1][kind][name])
    return {key: _resolved(item) for key, item in node.items() if key != "example"}


@cache
def _operation(method, path):
    template = re.sub(r"^(search/\w+)/.*", r"\1/{searchResultsDbId}", path)
    return _resolved(_document()[0][f"/{template}"][method.lower()])


def _schema(part):
    return part["content"]["application/json"]["schema"]


def _properties(schema):
    return {*schema.get("properties", ()), *(name for part in schema.get("allOf", ()) for name in _properties(part))}


def load():
    _document()


def check_request(method, path, query):
    operation = _operation(method, path)
    if method == "POST":
        jsonschema.Draft4Validator(_schema(operation["requestBody"])).validate(query)
        known = _properties(_schema(operation["requestBody"]))
    else:
        known = {parameter["name"] for parameter in operation["parameters"]}
    assert set(query) <= known, f"{path} has no {set(query) - known}"


def check_reply(method, path, status, reply):
    jsonschema.Draft4Validator(_schema(_operation(method, path)["responses"][str(status)])).validate(reply)
