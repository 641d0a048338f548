"""Options that go together are a dataclass, which a command takes as one parameter."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from typing import Any


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer needs it, with a parameter for each field of each group."""
    groups, flat = {}, list[inspect.Parameter]()
    for parameter in inspect.signature(command).parameters.values():
        if isinstance(group := parameter.annotation, type) and is_dataclass(group):
            groups[parameter.name] = group
            flat += inspect.signature(group).parameters.values()
        else:
            flat.append(parameter)

    @functools.wraps(command)
    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in fields(group)})
        command(**given)

    vars(run)["__signature__"] = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return run
