"""Predicting from Python, with an export or an experiment."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from typing import Any, Literal

import pyarrow as pa

from idiomsearch.config.data import DataSettings
from idiomsearch.config.own_code import Code
from idiomsearch.config.python_arguments import AnyPath, checked
from idiomsearch.data.batches import report_assumed_language, table_examples
from idiomsearch.data.builder import make_examples
from idiomsearch.data.files.formats.memory import is_table
from idiomsearch.data.files.numeric import as_number
from idiomsearch.data.numbers import own_column
from idiomsearch.data.running_text import entries_in, read_expressions, split_text
from idiomsearch.errors import InputError
from idiomsearch.inference.finding import Finder, Occurrence
from idiomsearch.inference.loaded_ensemble import LoadedEnsemble, warn_of_exposure, with_usage
from idiomsearch.inference.spec import open_spec

_ROLES = {"sentence": "target", "expression": "mwe"} | {
    key: key for key in ("language", "previous", "next", "spans")
}


@dataclass(frozen=True)
class Prediction:
    """What `Predictor.predict` returns, as in `predictor.predict(...).usage == "idiomatic"`."""

    usage: Literal["idiomatic", "literal", "not_found"]
    """`literal` includes proper names, as in the shared task. With `not_found`, the expression
    isn't in the sentence, and the next three are None."""
    label: int | None
    """0 is idiomatic."""
    idiomatic_probability: float | None
    decided_by: str | None
    """`model`, or a rule such as `rule:one_shot`."""
    spans: tuple[tuple[int, int], ...]
    """Where the expression was found in `sentence`; empty if it wasn't."""
    sentence: str
    """As it was read: trimmed, and with composed accents."""


class Predictor:
    """Predicts with an ensemble. Models load at the first prediction, on the GPU if there is one.

    >>> Predictor.load("models/quick").predict("She kicked the bucket.", "kick the bucket").usage
    """

    def __init__(self, loaded: LoadedEnsemble) -> None:
        """Not for direct use: call `load`."""
        self._loaded = loaded
        self._language_reported = False
        self._finder = functools.lru_cache(maxsize=1)(functools.partial(Finder, loaded))

    @classmethod
    @checked
    def load(
        cls,
        path: AnyPath,
        ensemble: str | None = None,
        *,
        trust_remote_code: bool = False,
        code: Any = None,
    ) -> "Predictor":
        """Open the export or experiment at `path`, a folder or an s3:// address.

        `ensemble` names one of an experiment's ensembles, in place of "default".
        `trust_remote_code` lets a model that brings its own Python code run it.
        `code` is as in `run_search`, for a model with a head or feature of your own.

        >>> Predictor.load("experiments/quick", "vote")
        """
        spec = open_spec(str(path), ensemble)
        return cls(LoadedEnsemble(spec, trust_remote_code=trust_remote_code, code=Code.load(code)))

    def predict(
        self,
        sentence: str,
        expression: str,
        *,
        language: str | None = None,
        previous: str = "",
        next: str = "",
        features: Mapping[str, float] | None = None,
    ) -> Prediction:
        """How `expression` is used in `sentence`. If it isn't there, the usage is `not_found`.

        `language` helps to find inflected forms, and picks the members that serve that language.
        `previous` and `next` are the neighbouring sentences, for members that read context.
        `features` has a number for each of the model's `feature_columns`, if it has any.

        >>> predictor.predict("He is a big fish in banking.", "big fish", language="EN")
        """
        row = {"sentence": sentence, "expression": expression, "previous": previous, "next": next}
        return self.predict_many([{**(features or {}), **row, "language": language}])[0]

    def predict_many(self, rows: Iterable[Mapping[str, Any]] | Any) -> list[Prediction]:
        """A prediction for each of `rows`. The pool rule, if applied, sees these rows together.

        A row has `predict`'s arguments, and may have the expression's character ranges as `spans`.
        It has any `feature_columns` under their own names.
        A DataFrame, an Arrow table or a Hugging Face dataset is read as a file to predict is.

        >>> predictor.predict_many([{"sentence": "We ate a big fish.", "expression": "big fish"}])
        """
        examples = self._examples(rows)
        warn_of_exposure("predict", self._loaded.exposure.doubtful_rows(examples))
        decisions = with_usage(self._loaded.predict_examples(examples), examples["spans"])
        rows = examples.select(["target", "spans"]).to_pylist()
        return [
            Prediction(spans=tuple(map(tuple, row["spans"])), sentence=row["target"], **decision)
            for row, decision in zip(rows, decisions.to_pylist(), strict=True)
        ]

    @checked
    def find(
        self,
        text: str,
        lexicon: AnyPath | Iterable[str] | None = None,
        *,
        language: str | None = None,
        keep_common: bool = False,
    ) -> list[Occurrence]:
        """Each use in `text` of an expression of `lexicon`, or else of the training data.

        `lexicon` is a list, or the path of one. `language` is needed unless the model has only one.
        `keep_common` also looks for single words and weak phrases such as "go to".

        >>> predictor.find("He is a big fish in banking.", ["big fish"], language="EN")[0].spans
        """
        if isinstance(lexicon, str | PathLike):
            lexicon = read_expressions(lexicon, DataSettings())
        elif lexicon is not None:
            lexicon = entries_in(lexicon, "lexicon")
        finder = self._finder(tuple(lexicon) if lexicon else None, keep_common=keep_common)
        passages = split_text("", [text], self._loaded.spec.language_of_text(language))
        return [each for _, found in finder.find(passages) for each in found]

    def _examples(self, rows: Any) -> pa.Table:
        trained, numbers = self._loaded.spec.training.reading, self._loaded.spec.feature_columns
        if is_table(rows):
            settings = trained.model_copy(update={"language": None})
            return table_examples(rows, settings, numbers, trained.language)
        if isinstance(rows, str | Mapping) or not isinstance(rows, Iterable):
            raise InputError(
                f"rows: this {type(rows).__name__} can't be read. Give a list of dictionaries, a "
                "DataFrame, an Arrow table or a Hugging Face dataset."
            )
        given = []
        for number, row in enumerate(rows, 1):
            _check(number, row)
            example = {role: row.get(key) for key, role in _ROLES.items()}
            for name in numbers:
                place = f'Example {number}, column "{name}"'
                example[own_column(name)] = as_number(row.get(name), place)
            if not example["language"] and trained.language and not self._language_reported:
                report_assumed_language("predict", trained.language, "Give language to change it.")
                self._language_reported = True
            given.append(example | {"language": example["language"] or trained.language})
        return make_examples(given)


def _check(number: int, row: Any) -> None:
    if not hasattr(row, "get"):
        raise InputError(
            f"Example {number}: {row!r:.40} is not a dictionary. Write it as "
            '{"sentence": ..., "expression": ...}.'
        )
    for name in ("sentence", "expression"):
        if not isinstance(text := row.get(name), str):
            raise InputError(f"Example {number}: the {name} is {text!r}. Give it as text.")
    if not row["expression"].strip():
        raise InputError(f"Example {number}: the expression is ''. Give one that isn't empty.")
