"""Scores by head, input form and backbone, as in Hitachi's Tables 5 to 7 and Figures 2 and 3."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from idiomsearch.config.configuration import FEATURES, Configuration
from idiomsearch.config.parts import SEPARATOR
from idiomsearch.data.examples import SELECT
from idiomsearch.errors import and_more
from idiomsearch.evaluation.scoring import caveats_of, difference
from idiomsearch.evaluation.sets import Set
from idiomsearch.experiment.standings import Standing, differing, without_ablations
from idiomsearch.report.lineup import Lineup
from idiomsearch.report.plots import PALETTE, Plot, interval_plot
from idiomsearch.tables.leaderboard import configuration_link
from idiomsearch.tables.scores import differences_table
from idiomsearch.tables.table import Column, Table

_PAIRED_LEVELS = 7
_DRAWN_LEVELS = 12
_OF_THE_BACKBONE = ("backbone", "keep_layers", "ner_stage")
_Level = Callable[[Configuration], str]


def build(lineup: Lineup) -> Iterator[Table | Plot]:
    results = lineup.results
    heads = tuple(f"{head}{SEPARATOR}" for head in results.parameters.seen["head"])
    of_the_head = ["head", "pooling", *(n for n in results.parameters.seen if n.startswith(heads))]
    if results.parameters.seen["locality_features"] == [None]:  # then only one head has features
        of_the_head += [f"feature_{name}" for name in FEATURES]
    contrasts = [
        Contrast(lineup, "head", lambda c: c.head, of_the_head),
        Contrast(lineup, "input form", lambda c: c.input_form, ["input_form"]),
        Contrast(lineup, "backbone", results.parameters.backbone, _OF_THE_BACKBONE),
    ]
    variants = {t.config_id: t.point["variant"] for t in results.trials if "variant" in t.point}
    if len(set(variants.values())) > 1:
        contrasts.append(Contrast(lineup, "variant", lambda c: str(variants.get(c.config_id)), []))
    for contrast in contrasts:
        yield contrast.means()
        yield from map(contrast.differences, contrast.compared_on)
    for contrast in contrasts:
        yield from map(contrast.plot, contrast.compared_on)


class Contrast:
    """A configuration for each value of `level`, which is made from the parameters in `fields`.

    It prefers configurations that differ in nothing else, and then those with most seeds.
    """

    def __init__(self, lineup: Lineup, name: str, level: _Level, fields: Sequence[str]) -> None:
        def rest(configuration: Configuration) -> frozenset[object]:
            return frozenset(item for item in configuration.values.items() if item[0] not in fields)

        self.lineup, self.name, self.key = lineup, name, name.replace(" ", "_")
        self.levels: dict[str, Standing] = {}
        alike = defaultdict[frozenset[object], dict[str, Standing]](dict)
        for standing in lineup.standings:
            value = level(standing.configuration)
            self.levels.setdefault(value, standing)
            alike[rest(standing.configuration)].setdefault(value, standing)
        self.compared_on = list(lineup.results.sets.values()) if len(self.levels) > 1 else []
        self.missing = defaultdict[str, Counter[str]](Counter)
        """For each value that has no complete run, how many of its trials have each status."""
        for trial in without_ablations(lineup.results.trials):
            if (value := level(trial.configuration)) not in self.levels:
                self.missing[value][trial.status] += 1
        self.rivals = {}
        """If the `levels` match in the other parameters, all the configurations that each was the
        best of, itself included. Otherwise this is empty, and each is its value's best."""
        whole = [key for key, levels in alike.items() if len(levels) == len(self.levels)]
        if whole and len(self.levels) > 1:
            shared = max(whole, key=lambda key: min(len(s.runs) for s in alike[key].values()))
            every = (standing.configuration for standing in lineup.results.standings)
            self.levels, tried = alike[shared], [c for c in every if rest(c) == shared]
            self.rivals = {value: [c for c in tried if level(c) == value] for value in self.levels}

    def means(self) -> Table:
        lineup, splits, shown = self.lineup, self.lineup.results.sets.values(), self.levels.values()
        note = f"{lineup.means_note(shown)} {self._what_else_differs()}"
        if len(shown) > 1 and any(len(standing.runs) == 1 for standing in shown):
            note += " A row with a single run may be better or worse by the luck of its seed."
        for level, counts in self.missing.items():
            endings = ", ".join(f"{count} {status}" for status, count in counts.items())
            note += f" No run of {level} is complete (trials: {endings})."
        columns = [
            Column(self.name.capitalize(), list(self.levels)),
            *(Column(on.title, [lineup.mean(standing, on) for standing in shown]) for on in splits),
            Column("Runs", [len(standing.runs) for standing in shown]),
            Column("Collapsed", [standing.count("collapsed") for standing in shown]),
            Column("Configuration", list(map(configuration_link, shown))),
        ]
        title, caveats = f"By {self.name}", caveats_of(map(lineup.seeds, shown), *splits)
        return Table.of(f"by_{self.key}", title, columns, note, caveats, wide=len(splits) > 1)

    def differences(self, on: Set) -> Table:
        levels = itertools.islice(self.levels.items(), _PAIRED_LEVELS)
        systems = [replace(self.lineup.seeds(standing), name=level) for level, standing in levels]
        pairs = itertools.combinations([system for system in systems if system.covers(on)], 2)
        note = f"They are the rows of the table by {self.name}"
        note += f" (its first {_PAIRED_LEVELS})." if len(systems) < len(self.levels) else "."
        note += " The spread of a row's runs counts too, if it has several."
        if on.role == SELECT:
            note += " These rows chose each side, which favours the one that was searched more."
        slug, title = f"by_{self.key}_paired_{on.name}", f"Differences by {self.name}, on {on.name}"
        return differences_table(slug, title, [difference(*pair, on) for pair in pairs], note)

    def plot(self, on: Set) -> Plot:
        """Names can be long and many, so they are the rows, and the languages are the colours."""
        levels = dict(itertools.islice(self.levels.items(), _DRAWN_LEVELS))
        languages = on.named_languages[: len(PALETTE) - 1] if len(on.named_languages) > 1 else []
        series = {
            language or "All": [self.lineup.mean(each, on, language) for each in levels.values()]
            for language in ("", *languages)
        }
        note = "A dot is the mean over a configuration's complete runs."
        if any(mean and mean.spread for means in series.values() for mean in means):
            note += " A line reaches one standard deviation to each side."
        note += f" The configurations are those of the table by {self.name}"
        note += f" (its first {len(levels)})." if len(levels) < len(self.levels) else "."
        if languages and (left_out := on.named_languages[len(languages) :]):
            note += f" These languages count only in All: {', '.join(left_out)}."
        slug, label = f"by_{self.key}_{on.name}", f"{on.title} macro F1"
        title = f"By {self.name}{' and language' * bool(languages)}, on {on.name}"
        caveats = caveats_of(map(self.lineup.seeds, levels.values()), on)
        return interval_plot(slug, title, label, series, list(levels), note, caveats)

    def _what_else_differs(self) -> str:
        """Whether the comparison is fair. It is read from the rows' own configurations."""
        best = f"best configuration {self.lineup.ranked_by}"
        if len(self.levels) == 1:
            which = "has a complete run" if self.missing else "was tried"
            return f"Only one {self.name} {which}. This is its {best}."
        compared = _OF_THE_BACKBONE if self.name == "backbone" else [self.key]
        shown = [standing.configuration for standing in self.levels.values()]
        others = [parameter for parameter in differing(shown) if parameter not in compared]
        listed = ", ".join(others[:8]) + and_more(len(others) - 8)
        if not self.rivals:
            too = f", so other hyperparameters differ too: {listed}" if others else ""
            return f"Each row is that {self.name}'s {best}{too}."
        sentences = []
        for level, rivals in self.rivals.items():
            if searched := differing(rivals):
                chosen, text = self.levels[level].configuration, self.lineup.results.parameters.text
                values = ", ".join(f"{n} = {text(n, chosen.value(n))}" for n in searched)
                sentences.append(
                    f"The row for {level} is the best of {len(rivals)} configurations "
                    f"{self.lineup.ranked_by} ({values}), which favours it."
                )
        if others:
            sentences.append(f"The rows also differ in {listed}.")
        if not sentences:
            return "All other hyperparameters are the same."
        return " ".join([*sentences, "Apart from that, the hyperparameters match."])
