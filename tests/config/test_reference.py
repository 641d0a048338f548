"""docs/search-spaces.md says what the schema says. A failure prints the table to put there."""

import json
import re
import typing
from pathlib import Path

import pytest
from pydantic import ByteSize

from idiomsearch.config.configuration import Configuration
from idiomsearch.config.key_names import SECTIONS
from idiomsearch.config.space_file import bundled_spaces, load_space

PAGE = Path(__file__).parents[2] / "docs" / "search-spaces.md"
SCHEMAS = {"parameters": Configuration, **SECTIONS}


def choices(annotation):
    if typing.get_origin(annotation) is typing.Literal:
        return list(typing.get_args(annotation))
    return [choice for part in typing.get_args(annotation) for choice in choices(part)]


def table(schema):
    lines = ["| key | default | meaning |", "|---|---|---|"]
    for name, field in schema.model_fields.items():
        default = field.get_default(call_default_factory=True)
        if isinstance(default, ByteSize):
            default = f"{default.to('GB'):g}GB"
        meaning = field.description
        if not all(f"`{value}`" in meaning for value in choices(field.annotation)):
            meaning += f" Values: {', '.join(f'`{v}`' for v in choices(field.annotation))}."
        lines.append(f"| `{name}` | `{json.dumps(default).replace(chr(34), '')}` | {meaning} |")
    return "\n".join(lines)


@pytest.mark.parametrize("section", SCHEMAS)
def test_each_section_has_its_table(section):
    expected = f"### `{section}`\n\n{table(SCHEMAS[section])}\n"
    assert expected in PAGE.read_text(), expected


def test_every_bundled_space_is_listed():
    assert [name for name in bundled_spaces() if f"`{name}`" not in PAGE.read_text()] == []


def test_the_example_is_a_valid_space(tmp_path):
    (tmp_path / "s.yaml").write_text(re.search(r"```yaml\n(.*?)```", PAGE.read_text(), re.S)[1])
    assert "pooling" in load_space(tmp_path / "s.yaml").searched
