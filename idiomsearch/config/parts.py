"""A head, feature, loss or metric of the user's own: how it is marked, and what is stored of it."""

import inspect
import re
import shlex
from collections.abc import Callable, Iterable
from typing import Any, Literal, TypeVar

from idiomsearch.config.heads import HEADS
from idiomsearch.config.section import Section
from idiomsearch.errors import InputError

Kind = Literal["head", "feature", "loss", "metric"]
Marked = TypeVar("Marked", bound=Callable[..., Any])

SEPARATOR = "__"
"""Between a part's name and its own parameter's, as in scikit-learn: `focal__gamma`."""
MARK = "_idiomsearch_part"
BUILT_IN: dict[Kind, tuple[str, ...]] = {
    "head": tuple(HEADS),
    "feature": (),
    "loss": ("cross_entropy",),
    "metric": ("f1", "accuracy", "language_f1"),
}


class Part(Section):
    """It describes the code and holds none, so results can be read without running any."""

    kind: Kind
    name: str
    defaults: dict[str, bool | int | float | str]
    """Its own parameters, by their full names."""
    file: str = ""
    """Empty if it was defined in the calling program or a notebook."""
    checksum: str = ""


def code_flags(parts: Iterable[Part]) -> str:
    """What to add to a command that needs these parts, with a space before it."""
    files = dict.fromkeys(part.file or "FILE" for part in parts)
    return "".join(f" --code {shlex.quote(file)}" for file in files)


def head(name: str) -> Callable[[Marked], Marked]:
    """Mark a subclass of `Head`, which a search space can then name as `head`.

    >>> @idiomsearch.head("attentive")
    ... class AttentiveHead(idiomsearch.Head): ...
    """
    return _marker("head", name)


def feature(name: str) -> Callable[[Marked], Marked]:
    """Mark a function that gives the head one number for each example. See `own_features`.

    >>> @idiomsearch.feature("question")
    ... def question(before, mwe, after, language): return after.endswith("?")
    """
    return _marker("feature", name)


def loss(name: str) -> Callable[[Marked], Marked]:
    """Mark a function from two tensors to each example's loss. See `loss`.

    >>> @idiomsearch.loss("squared")
    ... def squared(logits, idiomatic): return (logits.sigmoid() - idiomatic) ** 2
    """
    return _marker("loss", name)


def metric(name: str) -> Callable[[Marked], Marked]:
    """Mark a function from dev's three arrays to a score, of which more is better. See `objective`.

    >>> @idiomsearch.metric("recall")
    ... def recall(idiomatic, probability, language): return (probability[idiomatic] >= 0.5).mean()
    """
    return _marker("metric", name)


def _marker(kind: Kind, name: str) -> Callable[[Marked], Marked]:
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9])*", name):
        raise InputError(
            f'A {kind} needs a name of letters, digits and single "_", as in '
            f'@idiomsearch.{kind}("my_{kind}").'
        )
    if name in BUILT_IN[kind]:
        raise InputError(f'The {kind} "{name}" is built in. Give yours another name.')

    def mark(made: Marked) -> Marked:
        signature = inspect.signature(made.__init__ if isinstance(made, type) else made)  # type: ignore[misc]
        own = [p for p in signature.parameters.values() if p.kind == p.KEYWORD_ONLY]
        for parameter in own:
            if kind == "metric":
                raise InputError(
                    f'The metric "{name}" can\'t have the parameter {parameter.name}, since all '
                    "trials must be scored alike. Make it a constant."
                )
            if type(parameter.default) not in (bool, int, float, str):
                raise InputError(
                    f'The {kind} "{name}": its parameter {parameter.name} needs a default that is '
                    "a number, a text, True or False. That sets its type."
                )
        defaults = {name + SEPARATOR + parameter.name: parameter.default for parameter in own}
        setattr(made, MARK, Part(kind=kind, name=name, defaults=defaults))
        return made

    return mark
