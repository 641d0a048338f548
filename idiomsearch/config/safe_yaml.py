"""YAML as a search space needs it: safe, with line numbers, and with `1e-5` a number."""

import re
from typing import Any

import yaml

from idiomsearch.errors import InputError

MAX_NODES = 100_000

Lines = dict[tuple[str, ...], int]


class _Loader(yaml.SafeLoader):
    pass


# YAML 1.1 wants a dot and a signed exponent, and would read 1e-5 as text.
_Loader.add_implicit_resolver(  # type: ignore[no-untyped-call]
    "tag:yaml.org,2002:float",
    re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"),
    list("-+0123456789."),
)


def parse(text: str, source: str) -> tuple[Any, Lines]:
    """The document, and the line of each key. Keys are always text, and none may repeat."""
    lines: Lines = {}
    visited = 0

    def build(node: yaml.Node, keys: tuple[str, ...]) -> Any:
        nonlocal visited
        visited += 1
        if visited > MAX_NODES or len(keys) > 20:  # aliases can blow up, or loop
            raise InputError(
                f"{source}: it is nested too deeply or expands to more than {MAX_NODES:,} values. "
                "Use ranges instead of long lists."
            )
        if isinstance(node, yaml.SequenceNode):
            return [build(item, (*keys, str(i))) for i, item in enumerate(node.value)]
        if not isinstance(node, yaml.MappingNode):
            return loader.construct_object(node)
        mapping: dict[str, Any] = {}
        for key, value in node.value:
            name, line = str(key.value), key.start_mark.line + 1
            if name in mapping:
                raise InputError(f'{source}, line {line}: "{name}" is given twice. Remove one.')
            lines[*keys, name] = line
            mapping[name] = build(value, (*keys, name))
        return mapping

    try:
        loader = _Loader(text)
        root = loader.get_single_node()
        return (None if root is None else build(root, ())), lines
    except yaml.MarkedYAMLError as error:
        place = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(
            f"{source}{place}: this isn't valid YAML ({error.problem}). "
            "Check the brackets, and indent with spaces."
        ) from error
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise InputError(f"{source}: this isn't valid YAML ({error}).") from error
