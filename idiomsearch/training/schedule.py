"""What happens at which step: the batch, the learning rate and the evaluations."""

import math
from collections.abc import Iterator

import numpy as np

from idiomsearch.config.configuration import Configuration
from idiomsearch.models.tokens import Ints


class Schedule:
    """Everything is computed from the seed and the step, so a resumed trial needs only those."""

    def __init__(self, configuration: Configuration, rows: Ints, seed: int) -> None:
        self.configuration, self.rows, self.seed = configuration, rows, seed
        self.batch_size = len(rows) if configuration.needs.solved else configuration.batch_size
        self.steps_per_epoch = math.ceil(len(rows) / self.batch_size)
        self.steps = configuration.epochs * self.steps_per_epoch
        self.warmup_steps = math.ceil(configuration.warmup * self.steps)

    def batches(self, done: int = 0) -> Iterator[tuple[int, Ints]]:
        """Each step after the first `done`, counted from 1, and its rows."""
        size = self.batch_size
        for epoch in range(done // self.steps_per_epoch, self.configuration.epochs):
            order = np.random.default_rng([self.seed, epoch]).permutation(self.rows)
            for index in range(self.steps_per_epoch):
                if (step := epoch * self.steps_per_epoch + index + 1) > done:
                    yield step, order[index * size : (index + 1) * size]

    def rate_factor(self, step: int) -> float:
        """The share of the peak learning rate, as in transformers' `get_scheduler`."""
        done = step - 1
        if done < self.warmup_steps:
            return done / self.warmup_steps
        left = (self.steps - done) / (self.steps - self.warmup_steps)
        shapes = {"linear": left, "cosine": (1 - math.cos(math.pi * left)) / 2, "constant": 1}
        return shapes[self.configuration.schedule]

    def dropout_seed(self, step: int, rank: int) -> int:
        return int(np.random.SeedSequence([self.seed, step, rank]).generate_state(1)[0])

    def evaluation_steps(self) -> set[int]:
        if every := self.configuration.evaluation_steps:
            return {*range(every, self.steps, every), self.steps}
        count = min(
            self.configuration.evaluations_per_epoch * self.configuration.epochs, self.steps
        )
        return {-(-self.steps * number // count) for number in range(1, count + 1)}

    def step_at(self, epoch: float) -> int:
        return min(max(round(epoch * self.steps_per_epoch), 1), self.steps)
