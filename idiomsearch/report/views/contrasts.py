"""Scores by head, input form and backbone, as in Hitachi's Tables 5 to 7 and Figures 2 and 3."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from idiomsearch.config.configuration import FEATURES
from idiomsearch.config.parts import SEPARATOR
from idiomsearch.data.examples import SELECT
from idiomsearch.errors import and_more
from idiomsearch.evaluation.scoring import caveats_of, difference
from idiomsearch.evaluation.sets import Set
from idiomsearch.experiment.standings import differing
from idiomsearch.report.lineup import Contrast, Lineup
from idiomsearch.report.plots import PALETTE, Plot, interval_plot
from idiomsearch.tables.leaderboard import configuration_link
from idiomsearch.tables.scores import differences_table
from idiomsearch.tables.table import Column, Table

_PAIRED_LEVELS = 7
_DRAWN_LEVELS = 12
_OF_THE_BACKBONE = ("backbone", "keep_layers", "ner_stage")


def build(lineup: Lineup) -> Iterator[Table | Plot]:
    results = lineup.results
    heads = tuple(f"{head}{SEPARATOR}" for head in results.parameters.seen["head"])
    of_the_head = ["head", "pooling", *(n for n in results.parameters.seen if n.startswith(heads))]
    if results.parameters.seen["locality_features"] == [None]:  # then only one head has features
        of_the_head += [f"feature_{name}" for name in FEATURES]
    contrasts = {
        "head": lineup.contrast(lambda c: c.head, of_the_head),
        "input form": lineup.contrast(lambda c: c.input_form, ["input_form"]),
        "backbone": lineup.contrast(results.parameters.backbone, _OF_THE_BACKBONE),
    }
    variants = {t.config_id: t.point["variant"] for t in results.trials if "variant" in t.point}
    if len(set(variants.values())) > 1:
        contrasts["variant"] = lineup.contrast(lambda c: str(variants.get(c.config_id)), [])
    for name, contrast in contrasts.items():
        yield _means(lineup, name, contrast)
        for split in results.sets.values() if len(contrast.levels) > 1 else ():
            yield _differences(lineup, name, contrast, split)
    for name, contrast in contrasts.items():
        for split in results.sets.values() if len(contrast.levels) > 1 else ():
            yield _plot(lineup, name, contrast, split)


def _plot(lineup: Lineup, name: str, contrast: Contrast, split: Set) -> Plot:
    """Names can be long and many, so they are the rows, and the languages are the colours."""
    levels = dict(itertools.islice(contrast.levels.items(), _DRAWN_LEVELS))
    languages = split.named_languages[: len(PALETTE) - 1] if len(split.named_languages) > 1 else []
    series = {
        language or "All": [lineup.mean(standing, split, language) for standing in levels.values()]
        for language in ("", *languages)
    }
    note = "A dot is the mean over a configuration's complete runs."
    if any(mean and mean.spread for means in series.values() for mean in means):
        note += " A line reaches one standard deviation to each side."
    note += f" The configurations are those of the table by {name}"
    note += f" (its first {len(levels)})." if len(levels) < len(contrast.levels) else "."
    if languages and (left_out := split.named_languages[len(languages) :]):
        note += f" These languages count only in All: {', '.join(left_out)}."
    slug = f"by_{name.replace(' ', '_')}_{split.name}"
    title = f"By {name}{' and language' * bool(languages)}, on {split.name}"
    label = f"{split.title} macro F1"
    caveats = caveats_of(map(lineup.seeds, levels.values()), split)
    return interval_plot(slug, title, label, series, list(levels), note, caveats)


def _means(lineup: Lineup, name: str, contrast: Contrast) -> Table:
    splits = lineup.results.sets.values()
    shown = contrast.levels.values()
    note = f"{lineup.means_note(shown)} {_what_else_differs(lineup, name, contrast)}"
    if len(shown) > 1 and any(len(standing.runs) == 1 for standing in shown):
        note += " A row with a single run may be better or worse by the luck of its seed."
    for level, trials in contrast.missing.items():
        counts = Counter(trial.status for trial in trials)
        endings = ", ".join(f"{count} {status}" for status, count in counts.items())
        note += f" No run of {level} is complete (trials: {endings})."
    columns = [
        Column(name.capitalize(), list(contrast.levels)),
        *(Column(on.title, [lineup.mean(standing, on) for standing in shown]) for on in splits),
        Column("Runs", [len(standing.runs) for standing in shown]),
        Column("Collapsed", [standing.count("collapsed") for standing in shown]),
        Column("Configuration", list(map(configuration_link, shown))),
    ]
    slug = f"by_{name.replace(' ', '_')}"
    caveats = caveats_of(map(lineup.seeds, shown), *splits)
    return Table.of(slug, f"By {name}", columns, note, caveats, wide=len(splits) > 1)


def _what_else_differs(lineup: Lineup, name: str, contrast: Contrast) -> str:
    """Whether the comparison is fair. It is read from the rows' own configurations."""
    best = f"best configuration {lineup.ranked_by}"
    if len(contrast.levels) == 1:
        which = "has a complete run" if contrast.missing else "was tried"
        return f"Only one {name} {which}. This is its {best}."
    compared = _OF_THE_BACKBONE if name == "backbone" else [name.replace(" ", "_")]
    shown = [standing.configuration for standing in contrast.levels.values()]
    others = [parameter for parameter in differing(shown) if parameter not in compared]
    if not contrast.rivals:
        too = f", so other hyperparameters differ too: {_listed(others)}" if others else ""
        return f"Each row is that {name}'s {best}{too}."
    sentences = []
    for level, rivals in contrast.rivals.items():
        if searched := differing(rivals):
            chosen, text = contrast.levels[level].configuration, lineup.results.parameters.text
            values = ", ".join(f"{n} = {text(n, chosen.value(n))}" for n in searched)
            sentences.append(
                f"The row for {level} is the best of {len(rivals)} configurations "
                f"{lineup.ranked_by} ({values}), which favours it."
            )
    if others:
        sentences.append(f"The rows also differ in {_listed(others)}.")
    if not sentences:
        return "All other hyperparameters are the same."
    return " ".join([*sentences, "Apart from that, the hyperparameters match."])


def _listed(parameters: Sequence[str]) -> str:
    return ", ".join(parameters[:8]) + and_more(len(parameters) - 8)


def _differences(lineup: Lineup, name: str, contrast: Contrast, split: Set) -> Table:
    levels = itertools.islice(contrast.levels.items(), _PAIRED_LEVELS)
    systems = [replace(lineup.seeds(standing), name=level) for level, standing in levels]
    pairs = itertools.combinations([system for system in systems if system.covers(split)], 2)
    note = f"They are the rows of the table by {name}"
    note += f" (its first {_PAIRED_LEVELS})." if len(systems) < len(contrast.levels) else "."
    note += " The spread of a row's runs counts too, if it has several."
    if split.role == SELECT:
        note += " These rows chose each side, which favours the one that was searched more."
    slug = f"by_{name.replace(' ', '_')}_paired_{split.name}"
    tested = [difference(first, second, split) for first, second in pairs]
    return differences_table(slug, f"Differences by {name}, on {split.name}", tested, note)
