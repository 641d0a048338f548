"""This engine against `transformers.Trainer`, on the same model, data and threads.

    python -m benchmarks.training --data semeval2022
    python -m benchmarks.training --random large --steps 279    # no data, download or Ray

On a GPU both sides use the same half precision. docs/benchmarks.md has the method.
"""

import argparse
import functools
import json
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import torch
import transformers
from transformers.trainer_pt_utils import LengthGroupedSampler

from benchmarks import stock
from idiomsearch.config.configuration import Configuration
from idiomsearch.config.resources import ResourceSettings
from idiomsearch.data.corpora import load_corpora
from idiomsearch.models.backbone import Backbone
from idiomsearch.models.classifier import Classifier
from idiomsearch.models.device import Device
from idiomsearch.models.inputs import Inputs
from idiomsearch.models.tokens import Ints
from idiomsearch.training.checkup import SHAPES, random_inputs, save_random_model
from idiomsearch.training.learner import Learner
from idiomsearch.training.objective import IdiomObjective
from idiomsearch.training.preparation import apply_gpu_options
from idiomsearch.training.schedule import Schedule
from idiomsearch.training.team import Team

CONFIGURATION = Configuration(epochs=1)  # span head, sentence + expression, batch 16, all trained
BATCH = CONFIGURATION.batch_size
TRAINERS = ("padded_256", "padded_to_batch", "grouped")
_VOCABULARY = 250_002  # XLM-R's
_ROWS = 4491  # as in the official training set, which meets 7% of that vocabulary


@dataclass(frozen=True)
class Task:
    backbone: Backbone
    inputs: Inputs
    labels: Ints
    warm_up: list[Ints]
    resources: ResourceSettings


@dataclass(frozen=True)
class Measured:
    examples_per_second: float
    peak_bytes: int


def now() -> float:
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


def measured(batches: list[Ints], seconds: float) -> Measured:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << (10 * (sys.platform != "darwin"))
    if torch.cuda.is_available():
        peak = torch.cuda.max_memory_allocated()
    return Measured(sum(map(len, batches)) / seconds, peak)


def run_engine(task: Task, batches: list[Ints]) -> Measured:
    rows = np.arange(len(task.inputs))
    vocabulary = task.inputs.vocabulary(rows)  # of the whole training set, as in a real trial
    model = Classifier(task.backbone, CONFIGURATION, vocabulary, Device.choose(), seed=0)
    apply_gpu_options(model, task.resources)
    model.check_fast_path(task.inputs)
    if model.fallback:
        raise RuntimeError(model.fallback)
    objective = IdiomObjective(task.inputs, task.labels == 0, np.ones(len(rows)))
    learner = Learner(model, objective, Schedule(CONFIGURATION, rows, 0), Team())
    for step, batch in enumerate(task.warm_up + batches, 1):
        learner.step(step, batch)
        if step == len(task.warm_up):
            began = now()
    return measured(batches, now() - began)


def run_trainer(task: Task, batches: list[Ints], length: int | None) -> Measured:
    steps, times = len(task.warm_up) + len(batches), []

    class Clock(transformers.TrainerCallback):
        def on_step_end(self, args: Any, state: Any, control: Any, **more: Any) -> None:
            if state.global_step in (len(task.warm_up), steps):
                times.append(now())

    with tempfile.TemporaryDirectory() as scratch:
        arguments = stock.arguments(CONFIGURATION, scratch, train_sampling_strategy="sequential")
        model = stock.StockClassifier(str(task.backbone.folder()), CONFIGURATION)
        padding_id = model.encoder.config.pad_token_id
        rows = np.concatenate(task.warm_up + batches)
        trainer = transformers.Trainer(
            model,
            arguments,
            functools.partial(stock.collate, padding_id=padding_id, length=length),
            stock.dataset(task.inputs, task.labels, rows),
            callbacks=[Clock()],
        )
        trainer.remove_callback(transformers.PrinterCallback)
        trainer.train()
    return measured(batches, times[1] - times[0])


def floor_examples_per_second(task: Task, batches: list[Ints]) -> float:
    """If a step were only the layers' matrix products, at the best rate measured here.

    The last layer needs just its keys and values at every token.
    """
    config, device = task.backbone.config(), Device.choose()
    hidden, inner = config.hidden_size, config.intermediate_size
    tokens = int(np.mean([task.inputs.lengths[batch].sum() for batch in batches]))
    dtype = {"bf16": torch.bfloat16, "fp16": torch.float16}.get(device.precision, torch.float32)
    a, b = (torch.randn(n, hidden, device=device.place, dtype=dtype) for n in (tokens, inner))
    timings = []
    for _ in range(5):
        began = now()
        for _ in range(10):
            a @ b.T
        timings.append((now() - began) / 10)
    weights = (config.num_hidden_layers - 1) * (4 * hidden + 2 * inner) * hidden + 2 * hidden**2
    return BATCH / (3 * min(timings) * weights / (hidden * inner))  # one forward, two backward


def typical_batches(order: Ints, lengths: Ints, steps: int, *, padded: bool) -> list[Ints]:
    """Of an epoch's batches in this order, some spread evenly from the cheapest to the dearest."""
    batches = order[: len(order) // BATCH * BATCH].reshape(-1, BATCH)
    costs = lengths[batches].max(1) if padded else lengths[batches].sum(1)
    steps = min(steps, len(batches) - 1)
    ranks = ((np.arange(steps) + 0.5) / steps * len(batches)).astype(int)
    return list(batches[np.sort(np.argsort(costs)[ranks])])


def real_examples(path: str, backbone: Backbone, context: bool) -> tuple[Inputs, Ints]:
    import pyarrow.compute as pc

    from idiomsearch.config.data import DataSettings

    examples = load_corpora(DataSettings(path=path))
    train = examples.filter(pc.equal(examples["split"], "train"))
    configuration = Configuration(input_form="both") if context else CONFIGURATION
    return Inputs.of(train, backbone, configuration, cache=False), train["label"].to_numpy()


def compare(options: argparse.Namespace, scratch: str) -> dict[str, Any]:
    # A fresh process for each contender, so that its peak memory is its own.
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        if options.random:
            pool.submit(save_random_model, scratch, options.random, _VOCABULARY).result()
        backbone = Backbone.pin(scratch if options.random else options.model)
        if options.data:
            inputs, labels = pool.submit(
                real_examples, options.data, backbone, options.context
            ).result()
        else:
            met = max(5, int(0.07 * backbone.config().vocab_size))
            inputs = random_inputs(_ROWS, met, context=options.context)
            labels = np.arange(_ROWS) % 2
        shuffled = np.random.default_rng(0).permutation(len(inputs))
        generator = torch.Generator().manual_seed(0)
        sampler = LengthGroupedSampler(BATCH, lengths=inputs.lengths.tolist(), generator=generator)
        typical = functools.partial(typical_batches, lengths=inputs.lengths, steps=options.steps)
        packed, padded = typical(shuffled, padded=False), typical(shuffled, padded=True)
        grouped = typical(np.array(list(sampler)), padded=True)
        few = padded if torch.cuda.is_available() else padded[:2]  # all cost the same at 256
        resources = ResourceSettings(flash_attention=options.flash, compile=options.compile)
        task = Task(backbone, inputs, labels, [shuffled[-BATCH:]], resources)
        runs = {
            "padded_256": (few, 256),
            "padded_to_batch": (padded, None),
            "grouped": (grouped, None),
        }
        results = {"idiomsearch": pool.submit(run_engine, task, packed).result()}
        for name in options.against:
            results[name] = pool.submit(run_trainer, task, *runs[name]).result()
    ours = results["idiomsearch"]
    return {
        "device": Device.choose().name,
        "precision": Device.choose().precision,
        "threads": torch.get_num_threads(),
        "results": {name: asdict(result) for name, result in results.items()},
        "speedup": {
            n: ours.examples_per_second / results[n].examples_per_second for n in options.against
        },
        "memory_ratio": {
            name: ours.peak_bytes / results[name].peak_bytes for name in options.against
        },
        "times_the_floor": floor_examples_per_second(task, packed) / ours.examples_per_second,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", help="the official folder; without it, random tokens")
    parser.add_argument("--model", default=CONFIGURATION.backbone)
    parser.add_argument("--random", choices=SHAPES, help="a random XLM-R instead of --model")
    parser.add_argument("--context", action="store_true", help="with the neighbouring sentences")
    parser.add_argument("--against", nargs="*", choices=TRAINERS, default=TRAINERS)
    parser.add_argument("--steps", type=int, default=8, help="timed steps, an epoch at most")
    parser.add_argument("--flash", action="store_true", help="as flash_attention, on a GPU")
    parser.add_argument("--compile", action="store_true", help="as compile, on a GPU")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if options.random and options.data:
        parser.error("--random has no tokenizer, so it can't read --data")
    with tempfile.TemporaryDirectory() as scratch:
        report = compare(options, scratch)
    if options.json:
        print(json.dumps(report))
        return
    print(f"{report['device']}, {report['threads']} threads")
    print(f"{'':16}{'examples/s':>11}{'peak GB':>9}{'speed-up':>10}{'our memory':>12}")
    for name, result in report["results"].items():
        line = f"{name:16}{result['examples_per_second']:11.2f}{result['peak_bytes'] / 1e9:9.2f}"
        if name in TRAINERS:
            line += f"{report['speedup'][name]:9.2f}x{report['memory_ratio'][name]:12.0%}"
        print(line)
    print(f"A step takes {report['times_the_floor']:.2f} times the matrix-product floor.")


if __name__ == "__main__":
    main()
