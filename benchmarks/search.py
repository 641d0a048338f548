"""`idiomsearch search quick` against `Trainer.hyperparameter_search` on the very same trials.

    python -m benchmarks.search --data semeval2022

Trainer stops each trial where idiomsearch pruned it. docs/benchmarks.md has the method.
"""

import argparse
import functools
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import optuna
import psutil
import transformers

from benchmarks import stock
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.records import Trial
from idiomsearch.metrics import macro_f1
from idiomsearch.models.backbone import Backbone
from idiomsearch.models.inputs import Inputs
from idiomsearch.training.splits import Splits


def run_ours(arguments: list[str], out: Path, cache: str) -> dict[str, float]:
    """The whole command with an empty cache. Memory is that of all its processes together."""
    command = [sys.executable, "-m", "idiomsearch", "search", *arguments, "--out", str(out)]
    began, peak = time.time(), 0
    with psutil.Popen(command, env=os.environ | {"IDIOMSEARCH_CACHE": cache}, stdout=2) as search:
        while search.poll() is None:
            with suppress(psutil.Error):
                family = [search, *search.children(recursive=True)]
                peak = max(peak, sum(_memory(process) for process in family))
                search.wait(10)
        if search.returncode:
            raise subprocess.CalledProcessError(search.returncode, command)
    ended, experiment = time.time(), ExperimentFolder(out)
    in_model = sum(trial.outcome.model_seconds for trial in experiment.trials())
    run = experiment.manifest().runs[0]
    return {
        "seconds": ended - began,
        "peak_bytes": peak,
        "overhead": 1 - in_model / run.concurrency / (ended - run.started_at),
        "best_f1": max(trial.outcome.dev_f1 or 0 for trial in experiment.trials()),
    }


def _memory(process: psutil.Process) -> int:
    usage = process.memory_full_info()
    return int(getattr(usage, "pss", usage.rss))  # shared pages count once


def run_theirs(experiment: ExperimentFolder, scratch: str) -> dict[str, float]:
    """From the first trial's start to the last one's end: imports and tokenising are free."""
    trials, splits = experiment.trials(), Splits(experiment.examples(), None)
    first = trials[0].configuration
    backbone = Backbone.pin(first.backbone)
    ours, scores = trials[0], []

    datasets = []
    for trial in trials:
        inputs = Inputs.of(splits.labelled, backbone, trial.configuration, cache=True)
        sides = splits.train_rows, splits.dev_rows
        datasets.append([stock.dataset(inputs, splits.labels, rows) for rows in sides])

    def make_model(trial: optuna.Trial | None) -> stock.StockClassifier:
        configuration = trials[trial.number if trial else 0].configuration
        return stock.StockClassifier(str(backbone.folder()), configuration)

    def choose(trial: optuna.Trial) -> dict[str, Any]:
        nonlocal ours
        ours = trials[trial.number]
        trainer.train_dataset, trainer.eval_dataset = datasets[trial.number]
        return {"learning_rate": ours.configuration.learning_rate, "seed": ours.seed}

    class SameSteps(transformers.TrainerCallback):
        def on_step_end(self, args: Any, state: Any, control: Any, **more: Any) -> None:
            control.should_evaluate = state.global_step in _evaluation_steps(ours)
            control.should_training_stop = state.global_step == _evaluation_steps(ours)[-1]

    def score(result: Any) -> dict[str, float]:
        scores.append(macro_f1(result.label_ids, result.predictions.argmax(1)))
        return {"f1": scores[-1]}

    trainer = transformers.Trainer(
        model_init=make_model,
        args=stock.arguments(first, scratch, per_device_eval_batch_size=first.batch_size),
        data_collator=functools.partial(stock.collate, padding_id=backbone.config().pad_token_id),
        compute_metrics=score,
        callbacks=[SameSteps()],
    )
    trainer.remove_callback(transformers.PrinterCallback)
    began = time.perf_counter()
    trainer.hyperparameter_search(
        hp_space=choose,
        compute_objective=lambda metrics: metrics["eval_f1"],
        n_trials=len(trials),
        direction="maximize",
        backend="optuna",
        pruner=optuna.pruners.NopPruner(),
    )
    assert len(scores) == sum(len(trial.outcome.curve) for trial in trials)
    return {"seconds": time.perf_counter() - began, "best_f1": max(scores)}


def _evaluation_steps(trial: Trial) -> list[int]:
    return [evaluation.step for evaluation in trial.outcome.curve]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", required=True)
    parser.add_argument("--out", type=Path, help="a new folder in which to keep the experiment")
    parser.add_argument("--json", action="store_true")
    options, more = parser.parse_known_args()  # such as --trials, for the search
    if options.out and options.out.exists():
        parser.error(f"{options.out} exists, and the search would only resume. Give a new folder.")
    with tempfile.TemporaryDirectory() as scratch:
        out = options.out or Path(scratch) / "experiment"
        ours = run_ours(["quick", "--data", options.data, *more], out, f"{scratch}/cache")
        print(f"Now Trainer, after {json.dumps(ours)}", file=sys.stderr)
        theirs = run_theirs(ExperimentFolder(out), scratch)
    ratio = ours["seconds"] / theirs["seconds"]
    if options.json:
        print(json.dumps({"idiomsearch": ours, "trainer": theirs, "time_ratio": ratio}))
        return
    for name, result in (("idiomsearch", ours), ("Trainer", theirs)):
        print(f"{name}: {result['seconds']:.0f} s, best dev F1 {result['best_f1']:.3f}")
    print(
        f"{ratio:.2f} of the time, in {ours['peak_bytes'] / 1e9:.1f} GB. Once Ray was up, "
        f"{ours['overhead']:.1%} of the workers' time went to anything but the model."
    )


if __name__ == "__main__":
    main()
