"""Creating an experiment, or checking and updating one that is to go on."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from idiomsearch.config.space import SearchSpace
from idiomsearch.data.dataset import load_data
from idiomsearch.data.entities import read_corpus
from idiomsearch.data.examples import checksums
from idiomsearch.errors import InputError
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.manifest import Manifest
from idiomsearch.search.backbones import configurations, pin_models, try_models
from idiomsearch.search.compatibility import check_compatible

_BEFORE_THE_MANIFEST = {"lease.json", "examples.parquet", "backbones"}


def load_examples(space: SearchSpace) -> pa.Table:
    if space.data.path is None:
        raise InputError(
            'No data is given. Add --data PATH; "idiomsearch data fetch DIR" gets the official set.'
        )
    return load_data(space.data.path, space.data)


def check_experiment(
    experiment: ExperimentFolder, space: SearchSpace, examples: pa.Table
) -> Manifest | None:
    """All that can be refused without a model. Returns the stored manifest, if there is one."""
    stored = experiment.manifest() if experiment.exists() else None
    if stored is not None:
        check_compatible(experiment.root, stored, space, checksums(examples))
    elif experiment.root.exists() and (
        not experiment.root.is_dir()
        or {child.name for child in experiment.root.children()} - _BEFORE_THE_MANIFEST
    ):
        raise InputError(
            f"{experiment.root}: it holds other files and is no experiment. "
            "Give a new or empty folder as --out."
        )
    return stored


def check_ner_files(space: SearchSpace, stored: Manifest | None) -> None:
    if not any(configuration.ner_stage for configuration in configurations(space)):
        return
    if not space.ner.ner_train:
        raise InputError("ner_stage needs files to train on. Give them with --set ner_train=FILE.")
    corpus = read_corpus(space.ner.ner_train, space.ner.ner_dev)
    if stored and any(s.data_checksum != corpus.checksum for s in stored.ner_stages.values()):
        raise InputError(
            "The files of the NER stage have changed since the experiment began. "
            "Put the old ones back, or give another --out."
        )


def settle_models(
    space: SearchSpace, examples: pa.Table, stored: Manifest | None
) -> dict[str, str]:
    """The revision of each model. Those of a new experiment are tried out first."""
    models = pin_models(space, stored.revisions if stored else {})
    if stored is None:
        try_models(space, models, examples)
    return {name: model.revision for name, model in models.items()}


def open_experiment(
    experiment: ExperimentFolder,
    space: SearchSpace,
    examples: pa.Table,
    revisions: Mapping[str, str],
    proposals: int,
    refit_of: str | None = None,
) -> Manifest:
    """Write the examples and the manifest. Stored splits stay as they are, and new ones are added.

    The caller holds the lease.
    """
    stored = check_experiment(experiment, space, examples)
    fields: dict[str, object] = {
        "space": space,
        "proposals": proposals,
        "revisions": dict(revisions),
    }
    if stored is not None and (experiment.root / "examples.parquet").exists():
        kept = experiment.examples()
        new = examples.filter(pc.invert(pc.is_in(examples["split"], kept["split"].unique())))
        examples = pa.concat_tables([kept, new], promote_options="permissive")
    fields |= {"checksums": checksums(examples), "refit_of": refit_of}
    manifest = Manifest.model_validate((dict(stored) if stored else {}) | fields)
    experiment.write_examples(examples)
    experiment.write_manifest(manifest)
    return manifest
