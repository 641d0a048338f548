"""Whether dev is large enough to tell the best configurations apart."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from idiomsearch.data.examples import labels_of
from idiomsearch.ensemble.candidates import Candidate
from idiomsearch.ensemble.combiners.base import Evidence
from idiomsearch.ensemble.judge import MIN_EXPRESSIONS, Judge

_CLOSE_ENOUGH = 0.02
"""If a difference's interval is narrower, the two are simply about as good as each other."""


def close_leaders(candidates: Sequence[Candidate], evidence: Evidence, dev: Judge) -> str:
    """A warning if the best configuration's lead over the next may be luck, and otherwise empty."""
    runs = defaultdict[str, list[int]](list)
    for place, candidate in enumerate(candidates):
        if candidate.trials:
            runs[candidate.trials[0].config_id].append(place)
    if len(runs) < 2:
        return ""
    scores = evidence.scores()
    leaders = sorted(runs.values(), key=lambda places: -np.mean(scores[places]))[:2]
    best, second = (labels_of(evidence.probabilities[places]) for places in leaders)
    gap, count = dev.difference(best, second), dev.expression_count
    lead = f"the best one's lead of {gap.difference:.3f}"
    if gap.low is not None and gap.high is not None and count >= MIN_EXPRESSIONS:
        if gap.low > 0 or gap.high - gap.low < _CLOSE_ENOUGH:
            return ""
        lead += f" (95% interval {gap.low:+.3f} to {gap.high:+.3f})"
    return (
        f"Dev is too small ({count:,} expression{'s' * (count > 1)}) to rank the configurations: "
        f"{lead} may be luck. To rank them on more data, search again with --set folds=5 "
        "--set hold_out_dev=true and a new --out."
    )
