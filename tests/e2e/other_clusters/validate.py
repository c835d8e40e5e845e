"""Checks the object on standard input against the CustomResourceDefinition that is named."""

import json
import sys

import jsonschema
import yaml


def close(schema):
    """Makes an unknown field an error, as kubectl does."""
    if "properties" in schema:
        schema.setdefault("additionalProperties", False)
    for part in schema.get("properties", {}).values():
        close(part)
    if "items" in schema:
        close(schema["items"])


with open(sys.argv[1], encoding="utf-8") as file:
    definition = yaml.safe_load(file)["spec"]
instance = json.load(sys.stdin)
schemas = {
    (f"{definition['group']}/{version['name']}", definition["names"]["kind"]): version["schema"]
    for version in definition["versions"]
}
schema = schemas[instance["apiVersion"], instance["kind"]]["openAPIV3Schema"]
close(schema)
errors = list(jsonschema.Draft4Validator(schema).iter_errors(instance))
for error in errors:
    print(*error.absolute_path, error.message, file=sys.stderr)
sys.exit(1 if errors else 0)
