"""For `audit`: predictions of the training rows of a search that had no folds."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from idiomsearch.config.space_file import load_space
from idiomsearch.data.examples import CROSS_VALIDATION, SELECT, TRAIN
from idiomsearch.data.splits.groups import deal_sentences
from idiomsearch.evaluation.audit import unbiased_probabilities
from idiomsearch.evaluation.systems import Systems
from idiomsearch.experiment.fold_sets import ranked_runs
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.lease import Lease
from idiomsearch.models.backbone import Backbone
from idiomsearch.search.execution import execute
from idiomsearch.search.folder_setup import open_experiment
from idiomsearch.search.options import RunOptions
from idiomsearch.search.runtime.interruption import out_of_time, resumable
from idiomsearch.search.runtime.progress import announce

FOLDS = 3


def cross_validated(
    home: Systems, options: RunOptions, resources: Mapping[str, Any]
) -> dict[tuple[str, str], float]:
    """Train the best configuration on folds that each have every expression.

    That is an experiment of its own, in the folder `audit`, so it can be stopped and is done once.
    """
    source, stored = home.experiment, home.manifest
    first = ranked_runs(source.trials(), home.space)[0].trials[0]
    rows = home.examples.filter(pc.field("role").isin([TRAIN, SELECT])).to_pylist()
    keys = [(row["split"], row["id"]) for row in rows]
    folds = deal_sentences(rows, FOLDS, 1, home.space.data.split_seed)
    for number, (row, fold) in enumerate(zip(rows, folds, strict=True)):
        row.update(split=CROSS_VALIDATION, role=SELECT, id=str(number), fold=fold)
    written = options.with_resources(source, resources).model_dump(
        mode="json", exclude_defaults=True, include={"code", "ner", "resources"}
    )
    written |= {
        "parameters": first.configuration.model_dump(exclude_defaults=True),
        "data": {"folds": FOLDS, "seen_share": 1},
        "search": {"pruning": False, "collapse_threshold": 0},
    }
    space = load_space(written, {"checkpoint_budget": 0})
    options.code.require(space.parts_in_use)
    target = ExperimentFolder(source.root / "audit" / first.config_id)
    announce(f"To predict the training rows, {first.config_id} is trained on {FOLDS} folds.")
    with resumable(target, "the same command again"), Lease(target.root) as lease:
        target.recover()
        models = {name: Backbone(*stored.model(name, source.root)) for name in stored.revisions}
        examples = pa.Table.from_pylist(rows, home.examples.schema)
        manifest = open_experiment(target, space, examples, models, (), proposals=1)
        for stage in stored.ner_stages.values():
            if not (target.root / stage.folder).exists():
                (source.root / stage.folder).copy_to(target.root / stage.folder)
        manifest = manifest.model_copy(update={"ner_stages": stored.ner_stages})
        if not execute(target, manifest, lease, options):
            raise out_of_time(target, "the same command again")
    return {keys[int(n)]: p for (_, n), p in unbiased_probabilities(Systems(target)).items()}
