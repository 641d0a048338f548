"""`experiment.json`: what an experiment was run on, and with what."""

import importlib.metadata
import platform

from pydantic import Field

from idiomsearch.config.space import SearchSpace
from idiomsearch.experiment.records import Record

FORMAT_VERSION = 1

_PACKAGES = ("idiomsearch", "torch", "transformers", "ray", "optuna", "scikit-learn", "pyarrow")


class Run(Record):
    """One invocation of a command that trained."""

    started_at: float
    executor: str
    concurrency: int
    versions: dict[str, str]
    hardware: dict[str, str | float]
    ray_dashboard: str | None = None


class Manifest(Record):
    format_version: int = FORMAT_VERSION
    space: SearchSpace
    """With every `--set` and `--data` applied."""
    proposals: int
    """How many proposals the search is to make."""
    checksums: dict[str, str]
    """A digest of each split."""
    revisions: dict[str, str] = Field(default_factory=dict)
    """For each backbone and tagger, its commit, or a digest of its folder."""
    ner_f1: dict[str, float] = Field(default_factory=dict)
    """The entity F1 of each backbone that went through the NER stage."""
    refit_of: str | None = None
    runs: tuple[Run, ...] = ()


def package_versions() -> dict[str, str]:
    versions = {name: importlib.metadata.version(name) for name in _PACKAGES}
    return {"python": platform.python_version()} | versions
