"""The `data` section of a search space."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from idiomsearch.config.section import OneOrMore, Section

Setting = Literal["zero_shot", "one_shot"]
SpanFormat = Literal["characters", "token_marks", "token_indices", "text", "inline"]
LabelMeaning = Literal["idiomatic", "literal", "skip"]
MissingSpan = Literal["stop", "skip", "sentence"]

SAMPLE = "sample"
"""The `path` of the bundled sample."""
SAMPLE_WARNING = (
    "The bundled sample is model-written and model-labelled, so scores on it are not results."
)


class Reading(Section):
    """How to read a corpus."""

    columns: dict[str, str] = Field(default_factory=dict)
    """Column names that aren't recognised, by role: `{target: Frase}`. Like `--column`."""

    no_header: bool = False
    """The files have no header row, so `columns` gives numbers, counted from 1."""

    labels: dict[str, LabelMeaning] = Field(default_factory=dict)
    """What each label value means, or `skip` to leave its rows out, as with `--label`."""

    language: str | None = None
    """The language of rows that name none, as with `--language`. It picks the lemmatiser."""

    encoding: str | None = None
    """The encoding of all text files, such as `cp1251`. Unset: UTF-8, UTF-16 or Windows-1252."""

    span_format: SpanFormat | None = None
    """How the file gives its spans. Unset, the expression is located in the sentence."""

    missing_span: MissingSpan = "stop"
    """What to do with a train or dev row whose expression isn't found in its sentence."""

    @field_validator("language", mode="before")
    @classmethod
    def _norwegian(cls, code: Any) -> Any:
        return "no" if code is False else code  # as YAML reads it

    @field_validator("columns", mode="before")
    @classmethod
    def _names_as_text(cls, columns: Any) -> Any:
        """`id:` with no name ignores the column, as `--column id=` does, and 2024 is a name."""
        if not isinstance(columns, dict):
            return columns
        return {
            role: "" if name is None else str(name) if type(name) is int else name
            for role, name in columns.items()
        }


class Corpus(Reading):
    """One of several corpora. A key that it leaves at its default is taken from the section."""

    path: str | None = None
    """Its file or folder, unless `--data` gives one of this name."""

    weight: float = Field(default=1, gt=0)
    """How much each of its rows counts in the loss."""

    use: Literal["splits", "train", "dev", "score"] = "splits"
    """Its labelled rows keep their splits, or are all for training, for dev, or only scored."""


class DataSettings(Reading):
    """Which examples to train and score on, and how to read them."""

    path: str | None = None
    """The data, unless `--data` is given. `sample` is the bundled sample."""

    setting: Setting = "zero_shot"
    """Whether training may see examples of the expressions that are scored."""

    corpora: dict[str, Corpus] = Field(default_factory=dict)
    """Several corpora to join, by name, each with [keys of its own](data.md#several-corpora)."""

    tests: OneOrMore[str] = ()
    """More test sets, each a file that gives it its name. Like `--test`."""

    dev_share: float = Field(default=0.2, gt=0, lt=1)
    """The share of rows that goes to dev, by whole expressions, when the data has no dev split."""

    split_seed: int = Field(default=0, ge=0)
    """Decides which expressions go to dev, the holdout and each fold, and the one-shot examples."""

    balance_labels: bool = True
    """Give each part that is drawn about the same mix of labels. An experiment keeps its value."""

    folds: Annotated[int, Field(ge=2, le=20)] | Literal["language", "corpus"] | None = None
    """How many folds to choose on, or one for each [`language` or `corpus`](paper.md#transfer)."""

    left_out: tuple[str, ...] = ()
    """The language or corpus of each such fold. It is filled in for you."""

    seen_share: float = Field(default=0, ge=0, le=1)
    """With `folds`, about this share of the rows has its expression in the other folds too."""

    max_rows: int | None = Field(default=None, ge=20)
    """Train and choose on a random sample of at most so many rows. Test sets stay whole."""

    holdout: float = Field(default=0, ge=0, lt=1)
    """The share of dev's expressions to set aside as a test, on which nothing is chosen."""

    hold_out_dev: bool = False
    """Keep all of dev as a test, and choose on the training data alone. Best with `folds`."""

    @field_validator("folds", mode="before")
    @classmethod
    def _is_a_kind_of_folds(cls, folds: Any) -> Any:
        if isinstance(folds, str) and not folds.isdecimal() and folds not in ("language", "corpus"):
            raise ValueError("it should be a whole number, language or corpus")
        return folds

    @property
    def fold_count(self) -> int:
        return len(self.left_out) if isinstance(self.folds, str) else self.folds or 0

    @property
    def weights(self) -> dict[str, float]:
        """The corpora's weights that aren't 1."""
        return {name: c.weight for name, c in self.corpora.items() if c.weight != 1}

    @property
    def is_sample(self) -> bool:
        return SAMPLE in (self.path, *(corpus.path for corpus in self.corpora.values()))
