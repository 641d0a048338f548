"""The `ensemble` section of a search space."""

from pydantic import Field

from idiomsearch.config.section import Section


class EnsembleSettings(Section):
    """How the default ensemble is built."""

    neighbours: dict[str, str] = Field(default_factory=lambda: {"GL": "PT"})
    """A language with no dev data takes the checkpoints and members of its neighbour."""
