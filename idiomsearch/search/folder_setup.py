"""Writing a new experiment's first files, or updating those of one that goes on."""

from collections.abc import Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from idiomsearch.config.space import SearchSpace
from idiomsearch.data.examples import EXPOSURE_FILE, checksums
from idiomsearch.data.numbers import with_own_columns
from idiomsearch.evaluation.exposure import Exposure
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.manifest import Manifest, SpaceChange
from idiomsearch.models.backbone import Backbone, is_folder
from idiomsearch.search.checks import BEGUN, check_experiment
from idiomsearch.search.preflight.trained_backbones import exposure_of_model, with_own_copies


def open_experiment(
    experiment: ExperimentFolder,
    space: SearchSpace,
    examples: pa.Table,
    models: Mapping[str, Backbone],
    inherited: Sequence[Exposure],
    proposals: int = 0,
    change: SpaceChange | None = None,
    refit_of: str | None = None,
) -> Manifest:
    """Write the examples and the manifest. Stored splits stay as they are, and new ones are added.

    What it has `inherited` adds to what it had. The caller holds the lease.
    """
    stored = check_experiment(experiment, space, examples, revise=change is not None)
    if stored is not None and (experiment.root / "examples.parquet").exists():
        kept = with_own_columns(experiment.examples(), examples)
        new = examples.filter(pc.invert(pc.is_in(examples["split"], kept["split"].unique())))
        examples = pa.concat_tables([kept, new], promote_options="permissive")
    fields: dict[str, object] = {"space": space, "proposals": proposals, "refit_of": refit_of}
    fields |= {"checksums": checksums(examples), "budget_spent": False}
    given = {} if refit_of else models  # a refit may not need all the original's
    if stored is not None:  # a model that a revision has dropped is still needed by its trials
        known = {n: Backbone(stored.moved.get(n, n), r) for n, r in stored.revisions.items()}
        known |= {name: Backbone(*stored.model(name, experiment.root)) for name in stored.trained}
        models = known | dict(models)
        fields["space_changes"] = (*stored.space_changes, *filter(None, [change]))
    fields["revisions"] = {name: model.revision for name, model in models.items()}
    fields["moved"] = {name: m.source for name, m in models.items() if m.source != name}
    from_the_hub = (exposure_of_model(m) for m in given.values() if not is_folder(m.source))
    exposure = Exposure.joined([Exposure.read(experiment.root), *inherited, *from_the_hub])
    (experiment.root / BEGUN).write_bytes(b"")
    if len(exposure.rows):
        (experiment.root / EXPOSURE_FILE).write_table(exposure.rows)
    manifest = Manifest.model_validate(dict(stored or {}) | fields)
    manifest = with_own_copies(manifest, experiment.root, models)
    experiment.write_examples(examples)
    experiment.write_manifest(manifest)
    (experiment.root / BEGUN).delete()
    return manifest
