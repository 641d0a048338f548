"""How many trials a card holds, and how fast they are together. A part of `make test-gpu`.

    python -m tests.gpu.sharing large 15    # the model's shape, and the seconds to train for

The trials are processes that each keep to their share of the card, as a search's workers do.
"""

import itertools
import json
import multiprocessing
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, as_completed

import numpy as np
import psutil
import torch

from idiomsearch.config.configuration import Configuration
from idiomsearch.config.resources import ResourceSettings
from idiomsearch.models.backbone import Backbone
from idiomsearch.models.classifier import Classifier
from idiomsearch.models.device import Device
from idiomsearch.search.machine import usable_memory
from idiomsearch.search.runtime.request import Node, Request, Workload
from idiomsearch.training.checkup import random_inputs, save_random_model
from idiomsearch.training.learner import Learner
from idiomsearch.training.objective import IdiomObjective
from idiomsearch.training.schedule import Schedule
from idiomsearch.training.team import Team

VOCABULARY, MET, ROWS, DEV_ROWS = 250_002, 17_500, 4491, 739  # XLM-R's, on the official data


def trial(folder, share, seconds, start):
    """Train from when all are ready. Gives examples a second, the card's share and host bytes."""
    torch.set_num_threads(1)
    device, configuration = Device.choose(share=share), Configuration(epochs=1)
    inputs, rows = random_inputs(ROWS, MET), np.arange(ROWS)
    model = Classifier(Backbone.pin(folder), configuration, inputs.vocabulary(rows), device, seed=0)
    objective = IdiomObjective(inputs, rows % 2 == 0, np.ones(ROWS))
    learner = Learner(model, objective, Schedule(configuration, rows, 0), Team())
    batches = itertools.cycle(learner.schedule.batches())
    learner.step(*next(batches)).item()
    start.wait()
    began, examples = time.perf_counter(), 0
    while time.perf_counter() - began < seconds:
        step, batch = next(batches)
        loss, examples = learner.step(step, batch), examples + len(batch)
    loss.item()  # it waits for the card
    speed = examples / (time.perf_counter() - began)
    if device.is_gpu:  # scoring has a peak of its own
        model.probabilities(random_inputs(DEV_ROWS, MET))
    return speed, device.share_needed(), psutil.Process().memory_info().rss


def together(count, folder, seconds):
    spawn, share = multiprocessing.get_context("spawn"), Request(1, 1, 1).divided(count).gpus
    with ProcessPoolExecutor(count, spawn) as pool, spawn.Manager() as manager:
        start = manager.Barrier(count)
        trials = [pool.submit(trial, folder, share, seconds, start) for _ in range(count)]
        try:
            return [done.result() for done in as_completed(trials)]
        finally:
            start.abort()  # or the others would wait for one that has failed


def main(shape, seconds):
    with tempfile.TemporaryDirectory() as folder:
        save_random_model(folder, shape, VOCABULARY)
        [(alone, share, host_bytes)] = together(1, folder, float(seconds))
        fit = max(1, int(1 / share)) if share else 2  # a rehearsal has no card to measure
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
        node, work = Node(cores, 1, usable_memory()), Workload(fit, host_bytes)
        count = Request.settle(ResourceSettings(), [node], work).most_on_a_card
        speeds = [s for s, *_ in together(count, folder, float(seconds))] if count > 1 else [alone]
    result = {"share": share, "fit": fit, "run": count, "alone": alone, "together": sum(speeds)}
    print(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
