"""The span classifier as one writes it for `transformers.Trainer`, for the benchmarks to beat."""

from typing import Any, Self

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from idiomsearch.config.configuration import Configuration
from idiomsearch.config.heads import SPAN
from idiomsearch.models.device import Device
from idiomsearch.models.inputs import Inputs
from idiomsearch.models.tokens import FLAGS, ID, Ints

Row = dict[str, Tensor]


class StockClassifier(nn.Module):
    def __init__(self, folder: str, configuration: Configuration) -> None:
        super().__init__()
        cut = {"num_hidden_layers": configuration.keep_layers} if configuration.keep_layers else {}
        self.encoder = transformers.AutoModel.from_pretrained(
            folder, dtype="float32", add_pooling_layer=False, use_kernels=False, **cut
        )
        self.frozen: list[nn.Module] = []
        if configuration.train_layers is not None:
            layers = self.encoder.encoder.layer
            self.frozen = [
                self.encoder.embeddings,
                *layers[: len(layers) - configuration.train_layers],
            ]
        for module in self.frozen:
            module.requires_grad_(False)
        self.with_first_token = configuration.pooling == "span+first_token"
        width = self.encoder.config.hidden_size * (1 + self.with_first_token)
        self.features: nn.Module = nn.Identity()
        if count := len(configuration.features):
            layers = nn.Linear(count, 200), nn.ReLU(), nn.Linear(200, 200), nn.ReLU()
            self.features, width = nn.Sequential(*layers), width + 200
        self.output = nn.Sequential(nn.Dropout(0.1), nn.Linear(width, 2))

    def train(self, mode: bool = True) -> Self:
        """Frozen layers run without dropout, as in idiomsearch."""
        super().train(mode)
        for module in self.frozen:
            module.eval()
        return self

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        span: Tensor,
        features: Tensor,
        labels: Tensor | None = None,
    ) -> dict[str, Tensor]:
        hidden = self.encoder(input_ids, attention_mask).last_hidden_state
        mean = (span[:, None] @ hidden)[:, 0] / span.sum(1, keepdim=True)
        parts = [mean, *[hidden[:, 0]] * self.with_first_token, self.features(features)]
        logits = self.output(torch.cat(parts, 1))
        if labels is None:
            return {"logits": logits}
        return {"loss": nn.functional.cross_entropy(logits, labels), "logits": logits}


def dataset(inputs: Inputs, labels: NDArray[Any], rows: Ints) -> list[Row]:
    """The very tokens that idiomsearch trains on."""
    tables = (inputs.tokens[inputs.token_indices(np.array([row]))] for row in rows)
    return [
        {
            "input_ids": torch.tensor(table[:, ID]).long(),
            "attention_mask": torch.ones(len(table)).long(),
            "span": torch.tensor(table[:, FLAGS] & SPAN > 0).float(),
            "features": torch.tensor(inputs.features[row]).float(),
            "labels": torch.tensor(int(labels[row])),
        }
        for row, table in zip(rows, tables, strict=True)
    ]


def collate(rows: list[Row], padding_id: int, length: int | None = None) -> Row:
    """Padded to the batch, or to `length`."""
    batch = {name: torch.stack([row[name] for row in rows]) for name in ("features", "labels")}
    for name, filler in (("input_ids", padding_id), ("attention_mask", 0), ("span", 0)):
        padded = pad_sequence([row[name] for row in rows], True, filler)
        extra = 0 if length is None else length - padded.shape[1]
        batch[name] = nn.functional.pad(padded, (0, extra), value=filler)
    return batch


def arguments(configuration: Configuration, folder: str, **more: Any) -> Any:
    """Nothing is saved or logged, which spares Trainer work that idiomsearch does."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    if torch.cuda.device_count() > 1:
        raise SystemExit("Trainer would use every card. Pick one with CUDA_VISIBLE_DEVICES=0.")
    device = Device.choose()
    torch.backends.cuda.enable_cudnn_sdp(False)  # as in idiomsearch: it plans each new shape
    return transformers.TrainingArguments(
        folder,
        learning_rate=configuration.learning_rate,
        warmup_steps=configuration.warmup,
        weight_decay=configuration.weight_decay,
        max_grad_norm=configuration.max_grad_norm,
        num_train_epochs=configuration.epochs,
        per_device_train_batch_size=configuration.batch_size,
        bf16=device.precision == "bf16",
        fp16=device.precision == "fp16",
        dataloader_pin_memory=device.is_gpu,
        save_strategy="no",
        logging_strategy="no",
        report_to="none",
        disable_tqdm=True,
        **more,
    )
