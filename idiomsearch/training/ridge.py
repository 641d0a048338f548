"""Fitting the ridge head, in one step on all the training rows."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression, Ridge
from torch import Tensor

from idiomsearch.models.heads.ridge import RidgeHead
from idiomsearch.models.inputs import digests, to_device
from idiomsearch.models.standardising import Groups, Standardiser, centre_and_spread
from idiomsearch.models.tokens import Ints
from idiomsearch.training.learner import Learner
from idiomsearch.training.objective import IdiomObjective


@dataclass(eq=False)
class RidgeSolver(Learner):
    """Regresses on 1 for idiomatic and -1 for literal. The seed plays no part."""

    objective: IdiomObjective
    groups: Groups

    @torch.no_grad()
    def step(self, step: int, rows: Ints) -> Tensor:
        """Every worker of a team finds the same solution."""
        rows, inputs, head = self.schedule.rows, self.objective.inputs, self.model.head  # in order
        assert isinstance(head, RidgeHead) and inputs.means is not None
        place, dtype = self.model.device.place, self.model.device.weight_dtype
        found = Standardiser.fit(inputs.means[rows].reshape(len(rows), -1), self.groups)
        head.languages = to_device(digests(found.languages), place)
        head.centre = to_device(found.centre, place).to(dtype)
        head.spread = to_device(found.spread, place).to(dtype)

        batch = self.model.batch(inputs, rows)
        regressors = head.regressors(hidden := self.model.encode(batch), batch).cpu().numpy()
        idiomatic, weights = self.objective.idiomatic[rows], self.objective.weights[rows]
        slopes, intercept = self._solve(regressors.astype(np.float64), idiomatic, weights)
        head.output.weight.copy_(to_device(slopes[None], place))
        head.output.bias.fill_(intercept)
        losses = head.losses(head(hidden, batch), batch, to_device(idiomatic, place))
        return losses @ to_device(weights / len(rows) / self.team.size, place).to(dtype)

    def _solve(
        self,
        regressors: NDArray[np.float64],
        idiomatic: NDArray[np.bool_],
        weights: NDArray[np.float64],
    ) -> tuple[NDArray[np.float64], float]:
        """The slopes and the intercept, in log-odds."""
        configuration, scales = self.configuration, np.ones(regressors.shape[1])
        # A column that is k times larger is penalised k² times less.
        features = slice(len(scales) - self.model.head.feature_width, None)
        ratio = configuration.ridge_penalty / configuration.ridge_feature_penalty
        scales[features] = np.sqrt(ratio) / centre_and_spread(regressors[:, features])[1]
        ridge = Ridge(configuration.ridge_penalty, solver="cholesky", copy_X=False)
        ridge.fit(regressors * scales, np.where(idiomatic, 1.0, -1.0), weights)
        slopes = ridge.coef_ * scales
        # The penalty shrinks the scores, so a logistic curve through them gives the log-odds.
        scores = (regressors @ slopes)[:, None]
        (centre,), (spread,) = centre_and_spread(scores)
        curve = LogisticRegression().fit((scores - centre) / spread, idiomatic, weights)
        factor = curve.coef_.item() / spread
        return factor * slopes, curve.intercept_.item() - factor * centre
