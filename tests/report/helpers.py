"""Experiments to show, and ways to read what is shown."""

from html.parser import HTMLParser

import pyarrow as pa
import pyarrow.compute as pc

from idiomsearch.config.configuration import Configuration
from idiomsearch.config.ensemble import EnsembleSettings
from idiomsearch.ensemble.build import build_ensemble
from idiomsearch.report.blocks import Tile
from idiomsearch.report.site import Site
from idiomsearch.tables.table import Table

NASTY = "=1+1 😀 </script><script>window.hit=1</script> 100% a_b $x^$ \\end{table} [a](b) | & 漢"
NASTY_EXPRESSION = "=<b>a_b</b>"


def make_nasty(experiment):
    """Every dev sentence starts with NASTY; one expression and the failures are nasty too."""
    examples = experiment.examples()
    rows = examples.to_pylist()
    dev = [row for row in rows if row["split"] == "dev"]
    first, shift = dev[0]["mwe"], len(NASTY) + 1
    for row in dev:
        row["target"] = f"{NASTY} {row['target']}"
        row["spans"] = [[start + shift, end + shift] for start, end in row["spans"]]
        row["mwe"] = NASTY_EXPRESSION if row["mwe"] == first else row["mwe"]
    experiment.write_examples(pa.Table.from_pylist(rows, examples.schema))
    for trial in experiment.trials():
        if trial.status == "failed":
            rewrite(experiment, trial, reason=f"ValueError: {NASTY}")
    return experiment


def with_ensemble(experiment, name="default", **settings):
    settings = {"method": "mean", "estimate_folds": 2} | settings
    build_ensemble([experiment], EnsembleSettings(**settings), name)
    return experiment


def rewrite(experiment, trial, **outcome):
    changed = trial.model_copy(update={"outcome": trial.outcome.model_copy(update=outcome)})
    experiment.write_trial(changed)
    return changed


def rows_of(experiment, split):
    return experiment.examples().filter(pc.field("split") == split).to_pylist()


def predicted(experiment, trial_id, split, column="label"):
    """In the order of the split's rows."""
    stored = experiment.predictions([trial_id]).filter(pc.field("split") == split).to_pylist()
    by_id = {row["id"]: row[column] for row in stored}
    return [by_id[row["id"]] for row in rows_of(experiment, split)]


def view(experiment, name, **route):
    return Site([str(experiment.root)]).blocks({"view": name, **route})


def table(blocks, name):
    """Its rows as dicts."""
    found = next(b for b in blocks if isinstance(b, Table) and b.name == name)
    return [dict(zip(found.columns, row, strict=True)) for row in found.rows]


def tiles(blocks):
    return {block.label: block for block in blocks if isinstance(block, Tile)}


class Parsed(HTMLParser):
    """The tags, attributes and text of a page."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def with_own_parts(experiment):
    """As if it maximised accuracy, had costs, and every other proposal used a loss of the user's.

    Accuracy is 1 minus F1, so that the two disagree on what is best.
    """
    manifest = experiment.manifest()
    search = manifest.space.search.model_copy(update={"objective": "accuracy"})
    space = manifest.space.model_copy(update={"search": search})
    experiment.write_manifest(manifest.model_copy(update={"space": space}))
    for trial in experiment.trials():
        own = {"loss": "focal", "focal__gamma": trial.proposal / 4} if trial.proposal % 2 else {}
        configuration = Configuration(**trial.configuration.values | own)
        changes = {"configuration": configuration, "config_id": configuration.config_id}
        outcome = trial.outcome
        rewrite(
            experiment,
            trial.model_copy(update=changes),
            objective=outcome.dev_f1 and 1 - outcome.dev_f1,
            curve=tuple(e.model_copy(update={"objective": 1 - e.dev_f1}) for e in outcome.curve),
            size=278_000_000,
            gflops=1.5 * (trial.proposal + 1),
        )
    return experiment
