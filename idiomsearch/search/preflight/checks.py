"""What is checked before a search writes anything or starts Ray. A dry run checks the same."""

from collections.abc import Callable

import pyarrow as pa

from idiomsearch.config.space import SearchSpace
from idiomsearch.data.corpora import load_corpora, with_tests
from idiomsearch.data.entities import read_corpus
from idiomsearch.data.examples import EXPOSURE_FILE, checksums
from idiomsearch.data.numbers import own_names, require_own_columns, with_own_columns
from idiomsearch.errors import InputError
from idiomsearch.evaluation.exposure import Exposure
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.manifest import Manifest
from idiomsearch.models.backbone import Backbone
from idiomsearch.outputs import check_output_folder
from idiomsearch.search.options import RunOptions
from idiomsearch.search.preflight.backbones import (
    Known,
    check_models,
    configurations,
    match_moved_models,
    pin_models,
)
from idiomsearch.search.preflight.compatibility import check_compatible
from idiomsearch.search.preflight.trained_backbones import report_exposure

BEGUN = ".begun"
"""Until the manifest is written, this file shows that the others are ours, and not the user's."""
_BEFORE_THE_MANIFEST = {"examples.parquet", "backbones", EXPOSURE_FILE}


def check_search(
    space: SearchSpace,
    experiment: ExperimentFolder,
    options: RunOptions,
    find_models: Callable[[SearchSpace, Known], dict[str, Backbone]] = pin_models,
) -> tuple[SearchSpace, pa.Table, dict[str, Backbone]]:
    """Raise an InputError if the search can't be run, or return its space, examples and models."""
    options.check_executor(space.resources)
    options.code.require(space.parts_in_use)
    known: Known = {}
    if experiment.exists():
        space, known = match_moved_models(space, experiment.manifest(), experiment.root)
    columns = space.feature_columns
    if options.stored_examples:
        examples = with_tests(experiment.examples(), space.data, columns, options.tests)
    else:
        examples = load_corpora(space.data, options.tables, columns, options.tests)
    stored = check_experiment(experiment, space, examples, revise=options.revise)
    if stored and stored.refit_of:
        raise InputError(
            f"{experiment.root}: it holds a refit. Go on with the same refit command, or give "
            "another --out."
        )
    require_own_columns(examples, columns)
    staged = {c.backbone for c in configurations(space) if c.ner_stage}
    if options.stored_examples and stored:
        staged -= stored.ner_stages.keys()
    if staged:
        _check_ner_files(space, stored)
    models = find_models(space, known)
    if stored is None or options.revise:
        check_models(space, models, examples)
    if stored is None or options.revise or options.tests or not options.stored_examples:
        inherited = Exposure.joined([Exposure.read(experiment.root), *options.inherited])
        report_exposure(examples, space.data.setting, models, inherited)
    if space.parts_in_use:
        from idiomsearch.search.preflight.rehearsal import rehearse  # it imports torch

        rehearse(space, models, examples, options.code)
    return space, examples, models


def check_experiment(
    experiment: ExperimentFolder, space: SearchSpace, examples: pa.Table, *, revise: bool = False
) -> Manifest | None:
    """Refuse a folder that holds something else. Returns the stored manifest, if it has one."""
    if experiment.exists():
        stored = experiment.manifest()
        check_compatible(experiment, stored, space, checksums(examples), revise=revise)
        if own_names(examples.column_names) and (experiment.root / "examples.parquet").exists():
            with_own_columns(experiment.examples(), examples)
        return stored
    check_output_folder(experiment.root)
    ours = _BEFORE_THE_MANIFEST if (experiment.root / BEGUN).exists() else ()
    if {child.name for child in experiment.root.children()}.difference(ours, ["lease.json"]):
        raise InputError(
            f"{experiment.root}: it holds other files and is not an experiment. "
            "Give a new or empty folder as --out."
        )
    return None


def _check_ner_files(space: SearchSpace, stored: Manifest | None) -> None:
    if not space.ner.ner_train:
        raise InputError("ner_stage needs files to train on. Give them with --set ner_train=FILE.")
    corpus = read_corpus(space.ner.ner_train, space.ner.ner_dev)
    if stored and any(s.data_checksum != corpus.checksum for s in stored.ner_stages.values()):
        raise InputError(
            "The files of the NER stage have changed since the experiment began. "
            "Put the old ones back, or give another --out."
        )
