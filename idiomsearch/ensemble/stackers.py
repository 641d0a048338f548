"""Linear models over members' predictions, kept as their coefficients."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import StratifiedKFold, train_test_split

from idiomsearch.data.examples import says_idiomatic
from idiomsearch.experiment.ensembles import Combiner
from idiomsearch.metrics import macro_f1

MIN_ROWS = 20
MIN_ROWS_OF_A_LABEL = 5


def can_stack(idiomatic: NDArray[np.bool_]) -> bool:
    """Whether there are rows enough for both labels to be in the hold-out and in every fold."""
    rarer = min(int(idiomatic.sum()), int((~idiomatic).sum()))
    return len(idiomatic) >= MIN_ROWS and rarer >= MIN_ROWS_OF_A_LABEL


def fit_label_stacker(
    names: Sequence[str],
    probabilities: NDArray[np.float32],
    idiomatic: NDArray[np.bool_],
    seed: int,
) -> Combiner:
    """Hitachi's stacker, on predicted labels.

    A tenth of the rows is held out, and the rest cut into three folds. The mean fold score
    chooses logistic or ridge regression, and the held-out tenth one of its three models.
    """
    features = says_idiomatic(probabilities.T).astype(np.float64)  # [rows, members]

    def score(model: Any, rows: NDArray[np.intp]) -> float:
        return macro_f1(idiomatic[rows], model.predict(features[rows]))

    kept, held_out = train_test_split(
        np.arange(len(idiomatic)), test_size=0.1, stratify=idiomatic, random_state=seed
    )
    splitter = StratifiedKFold(3, shuffle=True, random_state=seed)
    folds = [(kept[fit], kept[test]) for fit, test in splitter.split(kept, idiomatic[kept])]
    families = [
        [make().fit(features[fit], idiomatic[fit]) for fit, _ in folds]
        for make in (_logistic, RidgeClassifier)
    ]
    models = max(
        families, key=lambda ms: sum(score(m, test) for m, (_, test) in zip(ms, folds, strict=True))
    )
    return _coefficients(max(models, key=lambda model: score(model, held_out)), names, "labels")


def fit_probability_stacker(
    names: Sequence[str], probabilities: NDArray[np.float32], idiomatic: NDArray[np.bool_]
) -> Combiner:
    """Logistic regression on the probabilities, fitted on all rows."""
    model = _logistic().fit(probabilities.T.astype(np.float64), idiomatic)
    return _coefficients(model, names, "probabilities")


def _logistic() -> Any:
    return LogisticRegression(max_iter=1000)


def _coefficients(
    model: Any, names: Sequence[str], reads: Literal["probabilities", "labels"]
) -> Combiner:
    return Combiner(
        kind="ridge" if isinstance(model, RidgeClassifier) else "logistic",
        weights=dict(zip(names, np.ravel(model.coef_).tolist(), strict=True)),
        intercept=np.ravel(model.intercept_)[0],
        reads=reads,
    )
