"""The commands that repeat an experiment's search and its ensembles."""

import shlex

from idiomsearch.experiment.ensembles import EnsembleRecord
from idiomsearch.report.results import Results

SPACE_FILE = "search_space.yaml"


def commands(results: Results) -> str:
    """A line for each. They run in the folder that has the report's copy of the search space."""
    manifest = results.manifest
    search = ["search", SPACE_FILE, "--out", results.name, "--trials", str(manifest.proposals)]
    for file in dict.fromkeys(part.file for part in manifest.space.code if part.file):
        search += ["--code", file]
    lines = [search, *(_ensemble(results, record) for record in results.ensembles.values())]
    revised = "# The space was revised during the search. This searches only its last version.\n"
    script = "".join(f"idiomsearch {shlex.join(words)}\n" for words in lines)
    return revised * bool(manifest.space_changes) + script


def _ensemble(results: Results, record: EnsembleRecord) -> list[str]:
    settings = record.settings
    others = [member.experiment for member in record.members if member.experiment]
    if not settings.members:  # otherwise --member names the files
        others += [member.name for member in record.members if member.file]
    options = [
        ("--name", record.name),
        ("--method", settings.method),
        ("--top", settings.top_members),
        ("--threshold", settings.member_threshold),
        ("--max-gflops", settings.max_gflops),
        *(("--member", member) for member in settings.members),
        *(("--rule", rule) for rule in settings.rules or ["none"]),
        *(("--neighbour", "=".join(pair)) for pair in settings.neighbours.items()),
        ("--estimate-folds", settings.estimate_folds),
        ("--ensemble-seed", settings.ensemble_seed),
    ]
    words = [word for flag, value in options if value is not None for word in (flag, str(value))]
    return ["ensemble", results.name, *dict.fromkeys(others), *words]
