"""How often the test of a difference raises a false alarm, and how often it finds a true one.

Run from the repository's root: python -m benchmarks.comparison
Beside it stands a paired bootstrap, widened to Student's t, on the same pairs.
"""

import argparse
import sys
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, ndtri, stdtrit

from idiomsearch.config.ensemble import EnsembleSettings
from idiomsearch.ensemble.combiners.base import Evidence
from idiomsearch.ensemble.estimate import expression_folds, out_of_fold
from idiomsearch.evaluation.resampling import permutation_test
from idiomsearch.evaluation.systems import System
from idiomsearch.metrics import f1_of_counts, macro_f1

MOST_FALSE_ALARMS = 0.07
SAMPLES = 2000

Array = NDArray[np.generic]
Pair = tuple[Array, Array, float]
"""Two sides' probabilities, [runs, rows], and by how much to widen their test."""


class World:
    """Some labelled rows. Errors are partly shared by all systems, and by an expression's rows."""

    def __init__(self, seed: int, expressions: int, rows: int) -> None:
        self.rng, self.groups = np.random.default_rng(seed), np.arange(expressions).repeat(rows)
        literal = self.rng.beta(0.7, 0.7, expressions)[self.groups]
        self.gold = (self.rng.random(len(literal)) < literal).astype(np.int8)
        self.signal = 1 - 2 * self.gold + self.noise()

    def noise(self) -> Array:
        by_expression = self.rng.normal(size=self.groups.max() + 1)[self.groups]
        return 0.5 * by_expression + 0.8 * self.rng.normal(size=len(self.groups))

    def runs(self, count: int, skill: float, luck: float = 0) -> Array:
        skills = skill + luck * self.rng.normal(size=count)
        return expit(np.array([each * self.signal + self.noise() for each in skills]))


def searches(world: World, skill: float) -> Pair:
    """The estimates of two ensembles, of 60 and of 8 trials, on the rows that chose them."""
    settings, sides = EnsembleSettings(), []
    folds = expression_folds(world.groups, settings)
    for runs in (world.runs(60, skill), world.runs(8, 0)):
        names, languages = np.arange(len(runs)).astype(str), np.full(len(world.gold), "EN")
        evidence = Evidence(names, runs.astype(np.float32), world.gold == 0, languages)
        sides.append(out_of_fold(evidence, folds, settings, ["mean"])["mean"][None])
    return *sides, System("", {}, np.asarray).estimated(np.asarray, 8, settings).widen


def few_rows(world: World, share: float) -> Pair:
    """They differ in 1 to 9 rows, on each of which the first is right with this probability."""
    first = world.runs(1, 1.5)
    second, rows = first.copy(), world.rng.permutation(first.size)[: world.rng.integers(1, 10)]
    first[0, rows] = (world.gold[rows] == 0) == (world.rng.random(len(rows)) < share)
    second[0, rows] = 1 - first[0, rows]
    return first, second, 1


def seeds(world: World, gain: float) -> Pair:
    """Two to five seeds a side. In some pairs a seed matters hardly at all, and in some a lot."""
    count, luck = world.rng.integers(2, 6), world.rng.choice([0, 0.15, 0.3])
    return world.runs(count, 1 + gain, luck), world.runs(count, 1, luck), 1


def one_run(world: World, gain: float) -> Pair:
    return world.runs(1, 1 + gain), world.runs(1, 1), 1


KINDS: dict[str, tuple[Callable[[World, float], Pair], float, float]] = {
    "searches of 60 and 8 trials": (searches, 0, 0.25),
    "under ten rows differ": (few_rows, 0.5, 1),
    "two sets of seeds": (seeds, 0, 0.6),
    "one run each": (one_run, 0, 0.6),
}
"""How each kind of pair is made, with its setting for no difference and for a true one."""


def bootstrap_p(world: World, first: Array, second: Array, widen: float) -> float:
    count, rng = world.groups.max() + 1, np.random.default_rng(0)
    draws, means, scores = rng.multinomial(count, [1 / count] * count, SAMPLES), [], []
    for side in (first < 0.5, second < 0.5):
        cells = 3 * world.groups + np.where(side == world.gold, world.gold, 2)
        counts = [np.bincount(run, minlength=3 * count).reshape(-1, 3) for run in cells]
        each = np.array([f1_of_counts(*(draws @ run).T) for run in counts])
        means.append(np.take_along_axis(each, rng.integers(len(side), size=each.shape), 0).mean(0))
        scores.append(np.mean([macro_f1(world.gold, run) for run in side]))
    widen *= np.sqrt(count / (count - 1)) * stdtrit(count - 1, 0.975) / ndtri(0.975)
    gaps = (gap := scores[0] - scores[1]) + widen * (means[0] - means[1] - gap)
    return 2 * (min((gaps <= 0).sum(), (gaps >= 0).sum()) + 1) / (SAMPLES + 1)


def alarms(
    make: Callable[[World, float], Pair], setting: float, pairs: int
) -> Iterator[list[bool]]:
    for seed in range(pairs):
        world = World(seed, *((20, 8), (50, 15))[seed % 2])
        first, second, widen = make(world, setting)
        p = permutation_test(world.gold, first, second, world.groups, widen=widen)[2]
        yield [p < 0.05, bootstrap_p(world, first, second, widen) < 0.05]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=1000)
    pairs, worst = parser.parse_args().pairs, 0.0
    for name, (make, *settings) in KINDS.items():
        false, true = (np.mean(list(alarms(make, each, pairs)), axis=0) for each in settings)
        worst = max(worst, false[0])
        print(
            f"{name}: false alarms {false[0]:.1%} (bootstrap {false[1]:.1%}), "
            f"power {true[0]:.1%} (bootstrap {true[1]:.1%})"
        )
    if worst > MOST_FALSE_ALARMS:
        sys.exit(f"Over the goal of {MOST_FALSE_ALARMS:.0%}.")


if __name__ == "__main__":
    main()
