"""The combiners that weigh their members equally: means, the majority vote and the best trials."""

from idiomsearch.config.ensemble import Method
from idiomsearch.data.examples import says_idiomatic
from idiomsearch.ensemble.combiners.base import (
    Combiner,
    Floats,
    Shortlist,
    equal_weights,
    weighted_sum,
)
from idiomsearch.experiment.ensembles import FittedCombiner


def _mean(fitted: FittedCombiner, members: Floats) -> Floats:
    return weighted_sum(fitted, members) / sum(fitted.weights.values())


def _vote(fitted: FittedCombiner, members: Floats) -> Floats:
    """The mean probability is one more vote: it breaks a tie, and can't undo a majority."""
    votes: Floats = says_idiomatic(members).sum(axis=0) + _mean(fitted, members)
    return votes / (len(members) + 1)


def _per_language(name: Method, title: str, size: int) -> Combiner:
    def fit(shortlist: Shortlist) -> dict[str, FittedCombiner]:
        return {key: equal_weights("mean", n[:size]) for key, n in shortlist.by_language.items()}

    return Combiner(name, title, fit)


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
