"""Scores by head, input form and backbone, as in Hitachi's Tables 5 to 7 and Figures 2 and 3."""

import itertools
from collections import Counter
from collections.abc import Iterator

import numpy as np

from idiomsearch.config.configuration import FEATURES
from idiomsearch.report.blocks import Cell, Table
from idiomsearch.report.lineup import Contrast, Lineup
from idiomsearch.report.plots import Plot, interval_plot
from idiomsearch.report.predictions import Split
from idiomsearch.report.views.held_out import PAIR_COLUMNS, paired_cells, rough_intervals
from idiomsearch.report.views.leaderboard import configuration_link

_PAIRED_LEVELS = 7


def build(lineup: Lineup) -> Iterator[Table | Plot]:
    results = lineup.results
    of_the_head = ["head", "pooling"]
    if results.parameters.seen["locality_features"] == [None]:  # then only one head has features
        of_the_head += [f"feature_{name}" for name in FEATURES]
    contrasts = {
        "head": lineup.contrast(lambda c: c.head, of_the_head),
        "input form": lineup.contrast(lambda c: c.input_form, ["input_form"]),
        "backbone": lineup.contrast(
            results.parameters.backbone, ["backbone", "keep_layers", "ner_stage"]
        ),
    }
    variants = {t.config_id: t.point["variant"] for t in results.trials if "variant" in t.point}
    if len(set(variants.values())) > 1:
        contrasts["variant"] = lineup.contrast(lambda c: str(variants.get(c.config_id)), [])
    for name, contrast in contrasts.items():
        yield _means(lineup, name, contrast)
        for split in results.splits.values() if len(contrast.levels) > 1 else ():
            yield _differences(lineup, name, contrast, split)
    for name, contrast in contrasts.items():
        for split in results.splits.values() if len(contrast.levels) > 1 else ():
            series = {
                level: [lineup.mean(standing, split, key) for key in ("", *split.languages)]
                for level, standing in contrast.levels.items()
            }
            yield interval_plot(
                f"by_{name.replace(' ', '_')}_{split.name}",
                f"By {name} and language, on {split.name}",
                f"{split.title} macro F1",
                series,
                ["All", *split.languages],
                note=f"The configurations of the table by {name}. "
                "A whisker, given two runs, is one standard deviation.",
                basis=[split.basis],
            )


def _means(lineup: Lineup, name: str, contrast: Contrast) -> Table:
    splits = lineup.results.splits.values()
    rows: list[list[Cell]] = [
        [
            level,
            *(lineup.mean(standing, split) for split in splits),
            len(lineup.of(standing)),
            standing.collapsed,
            configuration_link(standing),
        ]
        for level, standing in contrast.levels.items()
    ]
    note = "Mean macro F1 ± standard deviation over the complete runs. "
    if contrast.controlled:
        note += "All other hyperparameters are the same."
    elif len(rows) > 1:
        note += "Each row is its best configuration on dev, so other hyperparameters differ too."
    else:
        note += f"Only one {name} has a complete run; this is its best configuration on dev."
    if len(rows) > 1 and any(
        len(lineup.of(standing)) == 1 for standing in contrast.levels.values()
    ):
        note += " A single run has no spread, and its difference may be the seed's."
    for level, trials in contrast.missing.items():
        counts = Counter(trial.status for trial in trials)
        endings = ", ".join(f"{count} {status}" for status, count in counts.items())
        note += f" No run of {level} is complete ({endings})."
    columns = [name.capitalize(), *(s.title for s in splits), "Runs", "Collapsed", "Configuration"]
    slug = f"by_{name.replace(' ', '_')}"
    return Table(
        slug, f"By {name}", columns, rows, note, lineup.results.bases, wide=len(splits) > 1
    )


def _differences(lineup: Lineup, name: str, contrast: Contrast, split: Split) -> Table:
    levels = {
        level: np.array([lineup.probabilities(each, split) for each in lineup.of(standing)])
        for level, standing in itertools.islice(contrast.levels.items(), _PAIRED_LEVELS)
    }
    pairs = itertools.combinations(levels, 2)
    rows = [[a, b, *paired_cells(split.difference(levels[a], levels[b]))] for a, b in pairs]
    note = (
        f"The first's mean macro F1 less the second's, for the rows of the table by {name}"
        + f" (its first {_PAIRED_LEVELS})" * (len(contrast.levels) > _PAIRED_LEVELS)
        + ". The 95% bootstrap interval draws whole expressions, the same for both, and each "
        "side's runs. Few runs make it too narrow. It is not corrected for multiple comparisons."
        + " Dev chose each side, which favours the one that was searched more."
        * (split.basis == "selected")
        + rough_intervals([split])
    )
    slug, title = f"by_{name.replace(' ', '_')}_paired", f"Differences by {name}, on {split.name}"
    return split.table(slug, title, PAIR_COLUMNS, rows, note, wide=False)
