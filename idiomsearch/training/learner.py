"""A model with its optimiser: one step at a time."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor

from idiomsearch.errors import logger
from idiomsearch.models.classifier import Classifier
from idiomsearch.models.tokens import Ints
from idiomsearch.training.objective import Objective
from idiomsearch.training.schedule import Schedule
from idiomsearch.training.team import Team


@dataclass(eq=False)
class Learner:
    model: Classifier
    objective: Objective
    schedule: Schedule
    team: Team

    def __post_init__(self) -> None:
        model = self.model
        self.configuration = model.configuration
        self.parameters: list[Tensor] = list(model.trained_parameters().values())
        self.optimiser = _adamw(model)
        self.scaler = torch.amp.GradScaler(
            model.device.place.type, enabled=model.device.precision == "fp16"
        )
        self.scaler.scale(self.parameters[0].new_zeros(()))  # ready, even if given no rows
        averaged = self.parameters if self.configuration.average_decay else []
        self.average = [parameter.detach().clone() for parameter in averaged]
        self.micro_batch_size, self.may_split = self.configuration.batch_size, True

    def step(self, step: int, rows: Ints) -> Tensor:
        """Learn from a batch. Returns this worker's part of its loss, still on the device."""
        if not self.model.training:
            self.model.train()
        self.model.device.seed(self.schedule.dropout_seed(step, self.team.rank))
        loss = self._gradient(rows)
        if self.team.size > 1:
            for parameter in self.parameters:
                if parameter.grad is None:
                    parameter.grad = torch.zeros_like(parameter)
            self.team.add_up([p.grad for p in self.parameters if p.grad is not None])

        if self.configuration.max_grad_norm is not None:
            self.scaler.unscale_(self.optimiser)
            torch.nn.utils.clip_grad_norm_(self.parameters, self.configuration.max_grad_norm)
        for group in self.optimiser.param_groups:
            group["lr"] = group["peak_lr"] * self.schedule.rate_factor(step)
        self.scaler.step(self.optimiser)
        self.scaler.update()
        self.optimiser.zero_grad()

        if self.average:
            # A shorter memory at first, or the random head would linger in the average.
            decay = min(self.configuration.average_decay, step / (step + 9))
            with torch.no_grad():
                torch._foreach_lerp_(self.average, self.parameters, 1 - decay)
        return loss

    @contextmanager
    def averaged(self) -> Iterator[None]:
        """Put the moving average, if there is one, in the model's place for a while."""
        self._swap_average()
        try:
            yield
        finally:
            self._swap_average()

    def state(self) -> dict[str, Tensor]:
        """The weights, their moving average, and the optimiser's and loss scaler's state."""
        state = {f"model/{name}": tensor for name, tensor in self.model.weights().items()}
        state |= {f"average/{index}": tensor.cpu() for index, tensor in enumerate(self.average)}
        for index, moments in self.optimiser.state_dict()["state"].items():
            state |= {f"optimiser/{index}/{name}": value.cpu() for name, value in moments.items()}
        for name, number in self.scaler.state_dict().items():
            kind = torch.int64 if isinstance(number, int) else torch.float64
            state[f"scaler/{name}"] = torch.tensor(number, dtype=kind)
        return state

    def restore(self, state: Mapping[str, Tensor]) -> None:
        self.model.set_weights(subtree(state, "model"))
        for index, tensor in enumerate(self.average):
            tensor.copy_(state[f"average/{index}"])
        for index, moments in self.optimiser.state_dict()["state"].items():
            for name, tensor in subtree(state, f"optimiser/{index}").items():
                moments[name].copy_(tensor)  # in place, so that a card never holds two sets
        if scaler := subtree(state, "scaler"):
            self.scaler.load_state_dict({name: value.item() for name, value in scaler.items()})

    def _gradient(self, batch: Ints) -> Tensor:
        """Compute the gradient. If memory runs out, split this batch and all later ones."""
        rows = self.team.share(batch)
        while True:
            loss = self.parameters[0].new_zeros(())
            try:
                for start in range(0, len(rows), self.micro_batch_size):
                    part = rows[start : start + self.micro_batch_size]
                    loss += self.objective.add_gradient(self.model, part, batch, self.scaler)
                return loss
            except torch.OutOfMemoryError:
                if min(self.micro_batch_size, len(rows)) == 1 or not self.may_split:
                    raise
            # Outside the handler, whose traceback holds on to the activations.
            self.optimiser.zero_grad()
            self.micro_batch_size = (min(self.micro_batch_size, len(rows)) + 1) // 2
            logger.warning(
                "Out of memory: going on with micro-batches of %d.", self.micro_batch_size
            )

    @torch.no_grad()
    def _swap_average(self) -> None:
        for parameter, average in zip(self.parameters, self.average, strict=False):
            held = parameter.clone()
            parameter.copy_(average)
            average.copy_(held)


def subtree(tensors: Mapping[str, Tensor], folder: str) -> dict[str, Tensor]:
    """The tensors named `folder/...`, by the rest of their names."""
    prefix = f"{folder}/"
    return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}


def _adamw(model: Classifier) -> torch.optim.AdamW:
    configuration, depths = model.configuration, model.encoder.depths()
    groups = defaultdict(list)
    for parameter in model.trained_parameters().values():
        rate = configuration.learning_rate * configuration.layer_decay ** depths.get(parameter, 0)
        decay = configuration.weight_decay if parameter.ndim > 1 else 0.0
        groups[rate, decay].append(parameter)
    optimiser = torch.optim.AdamW(
        [
            {"params": parameters, "peak_lr": rate, "weight_decay": decay}
            for (rate, decay), parameters in groups.items()
        ],
        fused=True,
    )
    # AdamW would allocate its moments in its first step, where no smaller batch can help. Held from
    # the start, they leave the batches to run out of memory instead.
    for parameter in model.trained_parameters().values():
        optimiser.state[parameter] = {
            "step": parameter.new_zeros((), dtype=torch.float32),
            "exp_avg": torch.zeros_like(parameter),
            "exp_avg_sq": torch.zeros_like(parameter),
        }
    return optimiser
