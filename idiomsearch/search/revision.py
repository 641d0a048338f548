"""`--revise`: recording a change of the search space, and saying what it comes to."""

import time

from idiomsearch.config.space import SearchSpace
from idiomsearch.errors import count_of
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.manifest import SpaceChange
from idiomsearch.experiment.plan import Plan
from idiomsearch.search.options import RunOptions
from idiomsearch.search.preflight.compatibility import space_changes
from idiomsearch.search.proposals.planner import Planner
from idiomsearch.search.runtime.progress import announce


def plan_search(
    space: SearchSpace, experiment: ExperimentFolder, options: RunOptions
) -> tuple[Planner, SpaceChange | None]:
    """What is left to train in this space, and the revision to record if there is one."""
    plan = Planner(space, experiment.trials(), 0)
    plan.proposals = plan.proposer.budget()
    stored = experiment.manifest() if options.revise else None
    if not stored or not (changes := space_changes(stored.space, space)):
        return plan, None
    change = SpaceChange(
        made_at=time.time(),
        after_trials=len(plan.trials),
        changes=tuple(changes.values()),
        earlier_space=stored.space,
    )
    trials, left = list(plan.trials.values()), plan.trials_left()
    added = max(0, left - Plan(stored.space, trials, stored.proposals).trials_left())
    lines = ["Changes to the search space:", *(f"  {text}" for text in change.changes)]
    lines.append(f"That adds {count_of(added, 'trial')}. Left to train: about {left}.")
    if plan.proposed >= plan.proposals:
        lines.append(f"For new configurations, raise --trials above {plan.proposed}.")
    if dropped := sum(map(plan.is_dropped, trials)):
        lines.append(
            f"The new space leaves out {count_of(dropped, 'earlier trial')}. The sampler ignores "
            "such trials, and the ensemble may still take them."
        )
    announce("\n".join(lines))
    return plan, change
