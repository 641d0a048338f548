"""What a system was trained on and chosen on, and how much of a set that is."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from idiomsearch import upgrade
from idiomsearch.config.data import Setting
from idiomsearch.data.examples import CHOSEN_ON, EXPOSURE_FILE, PREDICT, SELECT, TRAIN, TRAINED_ON
from idiomsearch.data.files.answers import sentence_digest
from idiomsearch.data.splits.groups import spelling_families
from idiomsearch.data.words import text_key
from idiomsearch.evaluation.sets import Set
from idiomsearch.experiment.caveats import Caveat, caveat
from idiomsearch.storage import Location

MANY = 0.05
"""A set of which a system knows a larger share of the sentences is no test of it."""

_TEXTS = ("mwe", "language", "sentence", "role")
_SCHEMA = pa.schema([*((name, pa.string()) for name in _TEXTS), ("own", pa.bool_())])
"""`sentence` is a digest, and `role` is train or select. `own` marks the rows of the set on which
its own experiment chooses, and is null in format 2."""


class Seen(NamedTuple):
    """For each row of a set, whether the system knows its expression, and its sentence."""

    expressions: NDArray[np.bool_]
    sentences: NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Exposure:
    rows: pa.Table = field(default_factory=_SCHEMA.empty_table)
    _seen: dict[tuple[Set, str], Seen] = field(default_factory=dict)

    @classmethod
    def of_examples(cls, examples: pa.Table) -> Self:
        tables = []
        for role, kept in ((TRAIN, TRAINED_ON), (SELECT, CHOSEN_ON)):
            rows = examples.filter(kept)
            digests = list(map(sentence_digest, rows["target"].to_pylist()))
            own = pc.equal(rows["role"], SELECT)
            columns = [rows["mwe"], rows["language"], digests, pa.repeat(role, len(rows)), own]
            tables.append(pa.table(columns, schema=_SCHEMA))
        return cls(pa.concat_tables(tables))

    @classmethod
    def read(cls, folder: Location) -> Self:
        """Empty if the folder has no such file, as for a model that idiomsearch didn't train."""
        if not (folder / EXPOSURE_FILE).exists():
            return cls()
        return cls.joined([cls(upgrade.exposure((folder / EXPOSURE_FILE).read_table()))])

    @classmethod
    def joined(cls, parts: Iterable["Exposure"]) -> Self:
        tables = [_SCHEMA.empty_table(), *(part.rows for part in parts)]
        rows = pa.concat_tables(tables, promote_options="default")
        return cls(rows.group_by(_SCHEMA.names, use_threads=False).aggregate([]))

    def passed_on(self, *, weights: bool = True) -> Self:
        """As another experiment inherits it. Without `weights`, it takes over only choices."""
        rows = self.rows if weights else self.rows.filter(CHOSEN_ON)
        own = pc.and_(rows["own"], False)
        return type(self)(rows.drop_columns("own").append_column("own", own))

    def seen(self, on: Set, role: str = TRAIN) -> Seen:
        """What it knows from training, or else from choosing.

        Its own set's rows are no exposure to that set: no model predicts the fold that it was
        trained on, and that the set chose is in its role. But an expression may be in two folds.
        """
        if (on, role) not in self._seen:
            known = self._known(role, on.role != SELECT)
            spelt = known.group_by(["mwe", "language"]).aggregate([]).to_pylist()
            theirs = [row | {"expression": text_key(row["mwe"])} for row in spelt]
            ours = on.rows.group_by(["expression", "mwe", "language"]).aggregate([]).to_pylist()
            family = spelling_families(theirs + ours)
            families = {family[row["expression"]] for row in theirs}
            expressions = [family[key] in families for key in on.rows["expression"].to_pylist()]
            in_folds = on.in_several_folds if role == TRAIN else False
            self._seen[on, role] = Seen(np.array(expressions, bool) | in_folds, _among(on, known))
        return self._seen[on, role]

    def trained_expressions(self, language: str) -> list[str]:
        """As they were spelt: those of this language, or of none that was named."""
        rows = self._known(TRAIN, True).group_by(["mwe", "language"]).aggregate([]).to_pylist()
        codes = ("", language.partition("-")[0])
        return sorted(
            {r["mwe"] for r in rows if not language or r["language"].split("-")[0] in codes}
        )

    def doubtful_rows(self, examples: pa.Table) -> Counter[str]:
        """Of rows to predict: under `train` and `select`, how many have a sentence that it knows,
        and under each language that it was never trained on, how many are in that."""
        codes = self._known(TRAIN, True)["language"].unique().to_pylist()
        on = Set("", PREDICT, upgrade.languages_as_trained(examples, codes))
        trained, chosen = (_among(on, self._known(role, True)) for role in (TRAIN, SELECT))
        counts = Counter({TRAIN: int(trained.sum()), SELECT: int((chosen & ~trained).sum())})
        if all(known := {code.partition("-")[0] for code in codes}):  # else it can't be told
            counts.update(c for c in on.languages.tolist() if c and c.split("-")[0] not in known)
        return +counts

    def caveats(self, on: Set, setting: Setting) -> Iterator[Caveat]:
        """What a score on this set is worth, the gravest first."""
        trained, chosen = self.seen(on), self.seen(on, SELECT)
        if is_trained := trained.sentences.mean() > MANY:
            yield caveat("trained", on.name)
        if on.role == SELECT or chosen.sentences.mean() > MANY:
            yield caveat("selected", on.name)
        elif not is_trained:
            yield caveat("held_out", on.name)
        overlaps = {
            "seen_sentences": trained.sentences,
            "seen_expressions" if setting == "zero_shot" else "shots": trained.expressions,
            "chosen_sentences": chosen.sentences & ~trained.sentences,
            "chosen_expressions": chosen.expressions & ~chosen.sentences & ~trained.expressions,
        }
        for kind, rows in overlaps.items():
            if rows.any():
                yield caveat(kind, on.name, count=int(rows.sum()), rows=len(on))
        if setting == "one_shot" and not trained.expressions.any():
            yield caveat("no_shots", on.name)

    def _known(self, role: str, with_own: bool) -> pa.Table:
        rows = self.rows.filter(pc.field("role") == role)
        return rows if with_own else rows.filter(pc.invert(rows["own"].fill_null(False)))


def _among(on: Set, known: pa.Table) -> NDArray[np.bool_]:
    digests = known["sentence"].combine_chunks()
    found = pc.is_in(pa.array(on.keys["sentence"], pa.string()), digests)
    if known["own"].null_count:  # rows of format 2
        old = list(map(upgrade.sentence_digest, on.rows["target"].to_pylist()))
        found = pc.or_(found, pc.is_in(pa.array(old, pa.string()), digests))
    return np.asarray(found, bool)
