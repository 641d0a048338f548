"""The built-in combiners: means, the vote, the best trials, greedy selection and stackers.

A stacker is a linear model over the members' predictions, stored as its coefficients.
scikit-learn is imported only to fit one, so that predicting starts sooner.
"""

from collections import Counter
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from idiomsearch.config.ensemble import Method
from idiomsearch.data.examples import says_idiomatic
from idiomsearch.ensemble.combiners.base import Combiner, Evidence, Floats, Shortlist, equal_weights
from idiomsearch.experiment.ensembles import FittedCombiner
from idiomsearch.metrics import macro_f1

GREEDY_CANDIDATES = 20
GREEDY_STEPS = 15
STACKER_MIN_ROWS = 20
STACKER_MIN_ROWS_OF_A_LABEL = 5
_TOO_FEW = "There are too few rows of a label for a stacker, so this is the members' {}."


def _weighted_sum(fitted: FittedCombiner, members: Floats) -> Floats:
    total = np.zeros(members.shape[1])
    values = says_idiomatic(members) if fitted.reads == "labels" else members
    for weight, member in zip(fitted.weights.values(), values, strict=True):
        total += weight * member  # one by one, so that rounding doesn't depend on the batch's size
    return total


def _mean(fitted: FittedCombiner, members: Floats) -> Floats:
    return _weighted_sum(fitted, members) / sum(fitted.weights.values())


def _vote(fitted: FittedCombiner, members: Floats) -> Floats:
    """The mean probability is one more vote: it breaks a tie, and can't undo a majority."""
    votes: Floats = says_idiomatic(members).sum(axis=0) + _mean(fitted, members)
    return votes / (len(members) + 1)


def _per_language(name: Method, title: str, size: int) -> Combiner:
    def fit(shortlist: Shortlist) -> dict[str, FittedCombiner]:
        return {key: equal_weights("mean", n[:size]) for key, n in shortlist.by_language.items()}

    return Combiner(name, title, fit)


def _greedy(shortlist: Shortlist) -> FittedCombiner:
    """Adds the candidate that helps the mean most, and keeps the best step."""
    ranked = shortlist.eligible
    options = ranked.probabilities[:GREEDY_CANDIDATES].astype(np.float64)
    picks, best_scores = list[int](), []
    for size in range(1, GREEDY_STEPS + 1):
        scores = ranked.scores((options[picks].sum(axis=0) + options) / size)
        picks.append(int(scores.argmax()))
        best_scores.append(scores.max())
    names = ranked.names[picks[: np.argmax(best_scores) + 1]]
    return FittedCombiner(kind="mean", weights=dict(Counter(names.tolist())))


def _can_stack(idiomatic: NDArray[np.bool_]) -> bool:
    """Whether there are rows enough for both labels to be in the hold-out and in every fold."""
    rarer = min(int(idiomatic.sum()), int((~idiomatic).sum()))
    return len(idiomatic) >= STACKER_MIN_ROWS and rarer >= STACKER_MIN_ROWS_OF_A_LABEL


def _fit_on_labels(shortlist: Shortlist) -> FittedCombiner:
    """Hitachi's stacker. A tenth of the rows is held out, and the rest cut into three folds.

    The mean fold score chooses logistic or ridge regression, and the tenth one of its three models.
    """
    from sklearn.linear_model import LogisticRegression, RidgeClassifier
    from sklearn.model_selection import StratifiedKFold, train_test_split

    top, seed = shortlist.top, shortlist.settings.ensemble_seed
    if not _can_stack(idiomatic := top.idiomatic):
        return equal_weights("vote", top.names)
    features = says_idiomatic(top.probabilities.T).astype(np.float64)  # [rows, members]

    def score(model: Any, rows: NDArray[np.intp]) -> float:
        return macro_f1(idiomatic[rows], model.predict(features[rows]))

    kept, held_out = train_test_split(
        np.arange(len(idiomatic)), test_size=0.1, stratify=idiomatic, random_state=seed
    )
    splitter = StratifiedKFold(3, shuffle=True, random_state=seed)
    folds = [(kept[fit], kept[test]) for fit, test in splitter.split(kept, idiomatic[kept])]
    families = [
        [make().fit(features[fit], idiomatic[fit]) for fit, _ in folds]
        for make in (lambda: LogisticRegression(max_iter=1000), RidgeClassifier)
    ]
    models = max(families, key=lambda ms: sum(map(score, ms, (test for _, test in folds))))
    return _coefficients(max(models, key=lambda model: score(model, held_out)), top, "labels")


def _fit_on_probabilities(shortlist: Shortlist) -> FittedCombiner:
    from sklearn.linear_model import LogisticRegression

    if not _can_stack((top := shortlist.top).idiomatic):
        return equal_weights("mean", top.names)
    model = LogisticRegression(max_iter=1000).fit(top.probabilities.T.astype(float), top.idiomatic)
    return _coefficients(model, top, "probabilities")


def _coefficients(
    model: Any, top: Evidence, reads: Literal["probabilities", "labels"]
) -> FittedCombiner:
    return FittedCombiner(
        kind="logistic" if hasattr(model, "predict_proba") else "ridge",
        weights=dict(zip(top.names.tolist(), np.ravel(model.coef_).tolist(), strict=True)),
        intercept=np.ravel(model.intercept_)[0],
        reads=reads,
    )


def _logistic(fitted: FittedCombiner, members: Floats) -> Floats:
    return np.asarray((1 + np.tanh((_weighted_sum(fitted, members) + fitted.intercept) / 2)) / 2)


def _ridge(fitted: FittedCombiner, members: Floats) -> Floats:
    """A regression on -1 and 1, mapped linearly to a probability."""
    return np.clip((1 + _weighted_sum(fitted, members) + fitted.intercept) / 2, 0, 1)


MEAN = Combiner(
    "mean", "mean probability", lambda s: equal_weights("mean", s.top.names), {"mean": _mean}
)
VOTE = Combiner(
    "vote", "majority vote", lambda s: equal_weights("vote", s.top.names), {"vote": _vote}
)
BEST = Combiner("best", "best single trial", lambda s: equal_weights("mean", s.top.names[:1]))
TOP10 = _per_language("top10", "top 10 per language", 10)
TOP5 = _per_language("top5", "top 5 per language", 5)
TOP3 = _per_language("top3", "top 3 per language", 3)
BEST_PER_LANGUAGE = _per_language("best_per_language", "best trial per language", 1)
GREEDY = Combiner("greedy", "greedy selection", _greedy)
PROBABILITY_STACKER = Combiner(
    "probability_stacker",
    "stacker on probabilities",
    _fit_on_probabilities,
    formulas={"logistic": _logistic},
    caveats={"mean": _TOO_FEW.format("mean")},
)
STACKER = Combiner(
    "stacker",
    "stacker on labels",
    _fit_on_labels,
    formulas={"ridge": _ridge},
    caveats={"vote": _TOO_FEW.format("vote")},
)
