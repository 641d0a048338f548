"""The commands that repeat an experiment's search and its ensembles."""

import shlex
from collections.abc import Mapping, Sequence

from idiomsearch.config.data import SAMPLE
from idiomsearch.config.ensemble import EnsembleSettings
from idiomsearch.config.parts import code_flags
from idiomsearch.experiment.ensembles import DEFAULT, EnsembleRecord
from idiomsearch.report.results import Results

SPACE_FILE = "search_space.yaml"

_Options = Mapping[str, Sequence[object]]


def commands(results: Results) -> str:
    """A line for each. They run in the folder that has the report's copy of the search space."""
    manifest = results.manifest
    outdated = {t.proposal for t in results.trials if t.has_earlier_code(manifest.space)}
    trials = str(manifest.proposals - len(outdated))
    search = ["search", SPACE_FILE, "--out", results.name, "--trials", trials]
    again = (_ensemble(results.name, each, {}) for each in results.ensembles.values())
    revised = "# The space was revised during the search. This searches only its last version.\n"
    moved = f"# First check that each data path in {SPACE_FILE} is right from this folder.\n"
    data = manifest.space.data
    paths = {data.path, *(corpus.path for corpus in data.corpora.values())} - {None, SAMPLE}
    code = code_flags(manifest.space.code)
    script = "".join(f"idiomsearch {shlex.join(words)}{code}\n" for words in (search, *again))
    if manifest.space.search.budget:
        script = f"# With a budget, what is trained depends on the machine's speed.\n{script}"
    return revised * bool(manifest.space_changes) + moved * bool(paths) + script


def rebuilding(results: Results, record: EnsembleRecord) -> str:
    """The command that builds it again in place. It leaves out what the search space says."""
    usual = _options(DEFAULT, results.manifest.space.ensemble)
    words = _ensemble(str(results.experiment.root), record, usual)
    return f"idiomsearch {shlex.join(words)}"


def _ensemble(place: str, record: EnsembleRecord, left_out: _Options) -> list[str]:
    others = record.lenders
    if not record.settings.members:  # otherwise --member names the files
        others += [member.name for member in record.members if member.file]
    words = ["ensemble", place, *dict.fromkeys(others)]
    for flag, values in _options(record.name, record.settings).items():
        if values != left_out.get(flag):
            words += [word for value in values if value is not None for word in (flag, str(value))]
    return words


def _options(name: str, settings: EnsembleSettings) -> _Options:
    return {
        "--name": [name],
        "--method": [settings.method],
        "--top": [settings.top_members],
        "--threshold": [settings.member_threshold],
        "--max-gflops": [settings.max_gflops],
        "--member": settings.members,
        "--rule": settings.rules or ["none"],
        "--neighbour": ["=".join(pair) for pair in settings.neighbours.items()],
        "--estimate-folds": [settings.estimate_folds],
        "--ensemble-seed": [settings.ensemble_seed],
    }
