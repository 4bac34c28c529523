"""The schemas of docs/reference/schemas, as they are published and closed to unknown keys."""

import copy
import json
import os
import sys

from command import SOURCE

try:
    from jsonschema import Draft202012Validator
    from referencing import Registry, Resource
except ImportError:
    if "WHYOOM_JSONSCHEMA_PYTHON" in os.environ:
        raise
    print("1..0 # SKIP needs the jsonschema library: run ./dev test")
    sys.exit()

REFERENCE = SOURCE / "docs" / "reference"
SUFFIX = ".schema.json"
PUBLISHED = {
    path.name.removesuffix(SUFFIX): json.loads(path.read_text())
    for path in sorted((REFERENCE / "schemas").glob(f"*{SUFFIX}"))
}
COMMANDS = set(PUBLISHED) - {"common"}


def walk(value, path=()):
    """Each part of a JSON value, with the keys and indices that lead to it."""
    yield path, value
    if isinstance(value, dict | list):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from walk(part, (*path, key))


def describes_a_key(path):
    return path[-2:-1] == ("properties",) and "if" not in path


def closed(schema):
    """A definition stays open, since others add keys to it. Each place that uses one is closed."""
    schema = copy.deepcopy(schema)
    for path, part in list(walk(schema)):
        if not path or path[-1] == "items" or describes_a_key(path):
            part["unevaluatedProperties"] = False
    return schema


def make_validators(schemas):
    common = Resource.from_contents(schemas["common"])
    registry = Registry().with_resource(f"common{SUFFIX}", common).crawl()
    return {name: Draft202012Validator(schemas[name], registry=registry) for name in COMMANDS}


LENIENT = make_validators(PUBLISHED)
STRICT = make_validators({name: closed(schema) for name, schema in PUBLISHED.items()})


def list_faults(command, document):
    """The published schema goes first, since a wrong value also makes its key seem unknown."""
    if STRICT[command].is_valid(document):
        return []
    errors = list(LENIENT[command].iter_errors(document)) or STRICT[command].iter_errors(document)
    return [f"{error.json_path}: {error.message[:300]}" for error in errors]
