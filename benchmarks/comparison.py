"""How often `compare` calls two searches different when both are pure noise.

Run from the repository's root: python -m benchmarks.comparison
"""

import argparse
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

from idiomsearch.config.ensemble import EnsembleSettings
from idiomsearch.ensemble.build import build_ensemble
from idiomsearch.report.comparison import compare
from idiomsearch.report.pairs import pairs_of
from idiomsearch.report.systems import System, open_system
from tests.synthetic import make_experiment

MOST_FALSE_ALARMS = 0.08
SPLITS = ("dev", "holdout")


def not_widened(path: Path) -> System:
    """Its estimate on dev, as if the folds were independent."""
    system = open_system(str(path))
    return replace(system, parts={"dev": replace(system.parts["dev"], widen=1)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=200)
    parser.add_argument("--sizes", type=int, nargs=2, default=[8, 60], help="proposals of each")
    parser.add_argument("--expressions", type=int, default=20, help="in dev and in the hold-out")
    options = parser.parse_args()
    alarms, leads = Counter[str](), Counter[str]()
    for number in range(options.pairs):
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, name) for name in ("small", "large")]
            for side, (path, size) in enumerate(zip(paths, options.sizes, strict=True)):
                experiment = make_experiment(
                    path,
                    proposals=size,
                    skill=0,
                    seed=10_000 + 2 * number + side,
                    data_seed=number,
                    expressions=options.expressions,
                    holdout=options.expressions,
                    unlabelled=(),
                )
                build_ensemble([experiment], EnsembleSettings())
            found = {split: compare(paths, split=split).pairs[0] for split in SPLITS}
            found["dev, not widened"] = next(pairs_of(*map(not_widened, paths)))
            for name, pair in found.items():
                alarms[name] += pair.p is not None and pair.p < 0.05
                leads[name] += pair.difference < 0
    for split, count in alarms.items():
        print(
            f"{split}: p < 0.05 in {count} of {options.pairs} pairs ({count / options.pairs:.1%}); "
            f"the larger search leads in {leads[split]}"
        )
    if max(alarms[split] for split in SPLITS) > MOST_FALSE_ALARMS * options.pairs:
        sys.exit(f"Over the goal of {MOST_FALSE_ALARMS:.0%}.")


if __name__ == "__main__":
    main()
