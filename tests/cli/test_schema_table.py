"""reader/base/schema_table.h agrees with the published schema, and code names its keys by it."""

import copy
import re
import shutil
import subprocess

import pytest

from harness import ROOT
from test_schema import SCHEMA

TABLE = (ROOT / "reader/base/schema_table.h").read_text()
ROW = re.compile(r"\b(FIELD|LIST|MAP|OBJECT|OBJECT_LIST|OBJECT_MAP)\((\w+), (\w+)")
SHAPES = {name: {key: (form, kind) for form, key, kind in ROW.findall(rows)}
          for name, rows in re.findall(r"^SHAPE\((\w+),(.*?)\n\n", TABLE, re.MULTILINE | re.DOTALL)}
JSON_TYPES = {"BOOL": "boolean", "COUNT": "integer", "INTEGER": "integer", "BYTES": "integer",
              "HEX": "hex", "TIME": "time", "SHARE": "number", "TEXT": "string", "ANY": "any"}
PYTHON_TYPES = {str: "string", bool: "boolean", int: "integer", type(None): "null"}


def resolve(schema, node):
    """Follows references, and drops null as an alternative."""
    if "anyOf" in node:
        choices = [choice for choice in node["anyOf"] if choice.get("type") != "null"]
        return resolve(schema, choices[0]) if len(choices) == 1 else {}
    if "$ref" not in node:
        return node
    path = node["$ref"].split("/")[1:]
    if path[-1] in ("hex", "time"):
        return {"type": path[-1]}
    if path[-1] == "amount":
        return {"type": "integer"}
    target = schema
    for key in path:
        target = target[key]
    return resolve(schema, target)


def type_of(node):
    named = node.get("type", [])
    values = node.get("enum", [node["const"]] if "const" in node else [])
    types = {named} if isinstance(named, str) else set(named)
    types = (types | {PYTHON_TYPES[type(value)] for value in values}) - {"null"}
    return types.pop() if len(types) == 1 and "object" not in types else "any"


def disagreements(schema):
    """The paths of the fields that the schema and the table describe differently."""
    seen = set()

    def compare(node, shape, path):
        if (id(node), shape) in seen:
            return
        seen.add((id(node), shape))
        properties = node.get("properties", {})
        yield from (f"{path}.{key}" for key in properties.keys() ^ SHAPES[shape].keys())
        for key in properties.keys() & SHAPES[shape].keys():
            form, kind = SHAPES[shape][key]
            field = resolve(schema, properties[key])
            if form.endswith(("LIST", "MAP")):
                inner = field.get("items" if form.endswith("LIST") else "additionalProperties")
                field = {"type": "missing"} if inner is None else resolve(schema, inner)
            if form.startswith("OBJECT"):
                yield from compare(field, kind, f"{path}.{key}")
            elif type_of(field) != JSON_TYPES[kind]:
                yield f"{path}.{key}"

    names = [document["$ref"].split("/")[-1] for document in schema["anyOf"]]
    return sorted(path for name in names for path in compare(schema["$defs"][name], name, name))


def test_the_schema_has_the_fields_and_types_of_the_table():
    assert disagreements(SCHEMA) == []


def test_a_disagreement_is_noticed():
    schema = copy.deepcopy(SCHEMA)
    fields = schema["$defs"]["trace"]["properties"]
    fields["novelty"] = fields.pop("title")
    fields["per_cpu"] = {"type": "string"}
    assert disagreements(schema) == ["report.trace.novelty", "report.trace.per_cpu",
                                     "report.trace.title"]


@pytest.mark.skipif(not shutil.which("cc"), reason="cc is missing")
@pytest.mark.parametrize("path, compiles", [
    ("trace, classes, flow", True), ("trace, clases, flow", False), ("host, kernal", False),
    ("verdic", False),
])
def test_a_misspelt_key_does_not_compile(path, compiles):
    source = f'#include "reader/base/schema.h"\nconst char *key = KEY({path});\n'
    result = subprocess.run(["cc", "-fsyntax-only", "-D_GNU_SOURCE", f"-I{ROOT}", "-xc", "-"],
                            input=source, text=True, capture_output=True)
    assert (result.returncode == 0) == compiles, result.stderr


def test_no_key_is_spelt_as_a_plain_string():
    plain_key = re.compile(r'\bvalue_(?:add_if\((?:[^,()"]|\([^()]*\))+,|(?!named)\w+\()'
                           r'(?:[^,()"]|\([^()]*\))+,\s*"[a-z][\w.]*"')
    assert plain_key.search('value_text(report, "host.kernel")')
    assert [f"{path.name}: {use}" for path in (ROOT / "report").rglob("*.[ch]")
            for use in plain_key.findall(path.read_text())] == []
