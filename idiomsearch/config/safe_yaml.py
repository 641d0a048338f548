"""YAML as a search space needs it: safe, with line numbers, and with `1e-5` a number."""

import json
import re
from typing import Any

import yaml

from idiomsearch.errors import InputError

MAX_NODES = 100_000
MAX_DEPTH = 20

Lines = dict[tuple[str, ...], int]

# libyaml, which PyYAML's wheels bring, is what makes a refusal quick.
_LOADER = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader

# YAML 1.1 reads 1e-5 as text, 010 as 8 and 1:30 as 90.
_INTEGER = re.compile(r"[-+]?[0-9]+")
_EXPONENT = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)[eE][-+]?[0-9]+")
_SEXAGESIMAL = re.compile(r"[-+]?[0-9_]+(:[0-9]+)+(\.[0-9_]*)?")


def parse(text: str, source: str) -> tuple[Any, Lines]:
    """The document, and the line of each key. Keys are always text, and none may repeat."""
    lines: Lines = {}
    visited, constructor = 0, yaml.constructor.SafeConstructor()

    def build(node: yaml.Node, keys: tuple[str, ...]) -> Any:
        nonlocal visited
        visited += 1
        _refuse_if_large(visited, len(keys), source)  # aliases can blow up, or loop
        if isinstance(node, yaml.SequenceNode):
            return [build(item, (*keys, str(i))) for i, item in enumerate(node.value)]
        if isinstance(node, yaml.ScalarNode):
            return _scalar(node, constructor)
        mapping: dict[str, Any] = {}
        for key, value in node.value:
            name, line = key.value, key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                raise InputError(
                    f"{source}, line {line}: a key must be a name. Check the brackets."
                )
            if name in mapping:
                raise InputError(f'{source}, line {line}: "{name}" is given twice. Remove one.')
            lines[*keys, name] = line
            mapping[name] = build(value, (*keys, name))
        return mapping

    try:
        _measure(text, source)
        root = yaml.compose(text, _LOADER)
        return (None if root is None else build(root, ())), lines
    except yaml.MarkedYAMLError as error:
        hint = " It has no-break spaces: replace them with plain ones." if "\xa0" in text else ""
        place = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(
            f"{source}{place}: this isn't valid YAML ({error.problem}). "
            f"Check the brackets, and indent with spaces.{hint}"
        ) from error
    except yaml.reader.ReaderError as error:
        character = chr(error.character)
        line = text.count("\n", 0, max(text.find(character), 0)) + 1
        raise InputError(
            f"{source}, line {line}: YAML can't hold the character {character!r}. Remove it."
        ) from error
    except (yaml.YAMLError, ValueError, KeyError, AttributeError) as error:  # as for `!!bool x`
        raise InputError(f"{source}: this isn't valid YAML ({error}).") from error


def _scalar(node: yaml.ScalarNode, constructor: yaml.constructor.SafeConstructor) -> Any:
    if not node.style:  # unquoted
        if _INTEGER.fullmatch(node.value):
            return int(node.value)
        if _EXPONENT.fullmatch(node.value):
            return float(node.value)
        if _SEXAGESIMAL.fullmatch(node.value) or node.tag.endswith(":timestamp"):
            return node.value
    return constructor.construct_object(node, deep=True)


def _measure(text: str, source: str) -> None:
    """Refuse a huge or deep document before its tree is built, which is slow and recursive."""
    nodes = depth = 0
    for event in yaml.parse(text, _LOADER):
        nodes += isinstance(event, yaml.NodeEvent)
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        _refuse_if_large(nodes, depth, source)


def _refuse_if_large(nodes: int, depth: int, source: str) -> None:
    if nodes > MAX_NODES or depth > MAX_DEPTH:
        raise InputError(
            f"{source}: it is nested too deeply or expands to more than {MAX_NODES:,} values. "
            "Use ranges instead of long lists."
        )


def as_yaml(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)
