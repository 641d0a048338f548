"""The one way to a score, and the one way to a difference. Both come with their caveats."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from idiomsearch.data.examples import IDIOMATIC, SELECT, labels_of
from idiomsearch.data.files.labels import LABEL_NAMES
from idiomsearch.evaluation.calibration import calibration_error
from idiomsearch.evaluation.resampling import bootstrap_interval, holm, permutation_test
from idiomsearch.evaluation.sets import Probabilities, Set
from idiomsearch.evaluation.systems import System
from idiomsearch.experiment.caveats import Caveat, caveat, merged
from idiomsearch.experiment.scores import LEVEL, MIN_EXPRESSIONS, Difference, Score
from idiomsearch.metrics import macro_f1

Metric = Callable[[NDArray[np.bool_], Probabilities, NDArray[np.str_]], float]
MIN_ROWS_OF_A_LABEL = 10
_OF_ONE_SET = ("row_numbers", "not_found")


def score(system: System, on: Set) -> Score | None:
    """None unless it has predicted every row. Of several runs, it is their mean."""
    if not system.covers(on):
        return None
    runs, caveats = system.runs(on), tuple(_caveats(system, on))
    low = high = None
    if on.groups.any() and not any(each.kind == "few_rows" for each in caveats):
        low, high = bootstrap_interval(on.gold, runs, on.groups)

    def by(names: NDArray[Any], least: int) -> dict[str, float]:
        parts = {str(name): names == name for name in np.unique(names) if name}
        parts = parts if len(parts) >= least else {}
        return {name: _f1(on.gold[rows], runs[:, rows]) for name, rows in parts.items()}

    def of_label(label: int) -> float:
        said, true = labels_of(runs) == label, on.gold == label
        return float(np.mean(2 * (said & true).sum(axis=1) / (said.sum(axis=1) + true.sum())))

    by_run = [macro_f1(on.gold, labels) for labels in labels_of(runs)]
    has_gaps = any(each.kind == "not_found" for each in caveats)
    seen = system.exposure().seen(on) if system.exposure else None
    return Score(
        set=on.name,
        f1=_f1(on.gold, runs),
        low=low,
        high=high,
        accuracy=np.mean(labels_of(runs) == on.gold),
        calibration_error=None if has_gaps else calibration_error(on.gold, runs),
        spread=float(np.std(by_run, ddof=1)) if len(by_run) > 1 else None,
        by_label={name: of_label(n) for n, name in LABEL_NAMES.items() if n in on.gold},
        by_language=by(on.languages, 1),
        by_corpus=by(on.rows["corpus"].to_numpy(), 2),
        by_exposure=by(np.where(seen.expressions, "seen", "unseen"), 2) if seen else {},
        rows=len(on),
        expressions=on.groups.max() + 1 if "expression" in on.keys else 0,
        seen_rows=seen.expressions.sum() if seen else None,
        seen_sentences=seen.sentences.sum() if seen else None,
        caveats=caveats,
    )


def difference(
    first: System, second: System, on: Set, theirs: Set | None = None, metric: Metric | None = None
) -> Difference:
    """Both must cover the rows. `theirs` is the same rows as the second's experiment has them."""
    sides = (first, on), (second, on if theirs is None else theirs)
    a, b = (system.runs(rows) for system, rows in sides)
    widen = max(system.widen if system.is_estimated(rows) else 1 for system, rows in sides)

    def test(kept: NDArray[np.bool_]) -> tuple[float, tuple[float, float] | None, float | None]:
        gold, groups = on.gold[kept], np.unique(on.groups[kept], return_inverse=True)[1]
        if not groups.any():
            return _f1(gold, a[:, kept]) - _f1(gold, b[:, kept]), None, None
        own = (lambda p: metric(gold == IDIOMATIC, p, on.languages[kept])) if metric else None
        return permutation_test(gold, a[:, kept], b[:, kept], groups, widen=widen, metric=own)

    gap, interval, p = test(np.ones(len(on), bool))
    footing: Any = "fair"
    if a.shape == b.shape and (labels_of(a) == labels_of(b)).all():
        footing = "same"
    elif not (new := _new_rows(*sides[gap < 0])).all():
        lead, _, chance = test(new) if new.any() else (0, None, None)
        footing = "fair" if lead * gap > 0 and (chance or 1) < LEVEL else "exposed"
    return Difference(
        first=first.name,
        second=second.name,
        split=" / ".join(dict.fromkeys(rows.name for _, rows in sides)),
        rows=len(on),
        expressions=on.groups.max() + 1,
        first_f1=_f1(on.gold, a),
        second_f1=_f1(on.gold, b),
        difference=gap,
        interval=interval,
        p=p,
        corrected_p=p,
        footing=footing,
        caveats=merged({system.name: _caveats(system, rows) for system, rows in sides}),
    )


def corrected(differences: Sequence[Difference]) -> list[Difference]:
    """For one table of them: among many pairs, one may differ by chance alone."""
    raised = iter(holm([each.p for each in differences if each.p is not None]))
    return [
        each if each.p is None else each.model_copy(update={"corrected_p": next(raised)})
        for each in differences
    ]


def caveats_of(systems: Iterable[System], *sets: Set) -> tuple[Caveat, ...]:
    """For a table or a chart that shows these systems on these sets."""
    return merged({one.name: [c for on in sets for c in _caveats(one, on)] for one in systems})


def _caveats(system: System, on: Set) -> Iterator[Caveat]:
    if system.exposure is None:
        yield caveat("outside")
    else:
        instead = {"selected": "estimated"} if system.is_estimated(on) else {}
        if any(note.kind == "file" for note in system.notes):
            instead["held_out"] = "outside"
        for each in system.exposure().caveats(on, system.setting):
            yield caveat(instead[each.kind], on.name) if each.kind in instead else each
        spans = on.rows["spans"].to_pylist() if "spans" in on.rows.column_names else []
        if count := spans.count([]):
            yield caveat("guessed", on.name, count=count, rows=len(on))
    if "expression" in on.keys and (count := int(on.groups.max()) + 1) < MIN_EXPRESSIONS:
        yield caveat("few_expressions", on.name, count=count, least=MIN_EXPRESSIONS)
    for label, name in LABEL_NAMES.items():
        if (count := int((on.gold == label).sum())) < MIN_ROWS_OF_A_LABEL:
            yield caveat("few_rows", on.name, count=count, label=name, least=MIN_ROWS_OF_A_LABEL)
    yield from (
        note for note in system.notes if note.kind not in _OF_ONE_SET or note.set == on.name
    )


def _new_rows(system: System, on: Set) -> NDArray[np.bool_]:
    """Those that neither trained nor chose it, as far as is known."""
    if system.exposure is None:
        return np.ones(len(on), bool)
    trained, chosen = system.exposure().seen(on), system.exposure().seen(on, SELECT)
    return ~(trained.sentences | chosen.sentences | (on.role == SELECT))


def _f1(gold: NDArray[np.int8], runs: Probabilities) -> float:
    return float(np.mean([macro_f1(gold, labels) for labels in labels_of(runs)]))
