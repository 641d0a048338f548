"""The reference: transformers' forward pass and tokenizer, dense AdamW, the papers' heads."""

import copy
import re

import torch
import transformers
from torch.nn import functional


class Stock(torch.nn.Module):
    """The whole pretrained model on padded batches, with a copy of the engine's initial head."""

    def __init__(self, configuration, head):
        super().__init__()
        self.configuration = configuration
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(configuration.backbone)
        self.model = transformers.AutoModel.from_pretrained(configuration.backbone)
        layers = next(m for m in self.model.modules() if isinstance(m, torch.nn.ModuleList))
        if kept := configuration.keep_layers:
            del layers[kept:]
        self.model.pooler = None
        self.head = copy.deepcopy(head)
        if configuration.train_layers is not None:
            self.model.requires_grad_(False)
            for layer in layers[-configuration.train_layers :]:
                layer.requires_grad_(True)
        self.double().eval()

    def adapt(self, ours):
        """PEFT's own LoRA on the same layers, which starts from the engine's random adapters."""
        import peft

        rank, count = self.configuration.lora_rank, self.model.config.num_hidden_layers
        top = "|".join(map(str, range(count - (self.configuration.train_layers or count), count)))
        names = [
            name
            for name, module in self.model.named_modules()
            if isinstance(module, torch.nn.Linear) and re.search(rf"layers?\.({top})\.", name)
        ]
        settings = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=names)
        self.model = peft.get_peft_model(self.model, settings).double().eval()
        self.model.get_base_model().load_state_dict(ours.state_dict())

    def forward(self, rows):
        """The log-odds of idiomatic use, and the loss, for each row."""
        form = self.configuration.input_form
        before = [f"{r['previous']} " if form in ("context", "both") else "" for r in rows]
        after = [f" {r['next']}" if form in ("context", "both") else "" for r in rows]
        if form == "repeat":
            after = [f" | {row['mwe']}" for row in rows]
        expressions = [row["mwe"] for row in rows]
        encoded = self.tokenizer(
            [b + row["target"] + a for b, row, a in zip(before, rows, after, strict=True)],
            expressions if form in ("expression", "both") else None,
            padding=True,
            return_tensors="pt",
        )
        hidden = self.model(**encoded).last_hidden_state
        results = []
        for i, row in enumerate(rows):
            ((start, end),) = row["spans"]
            if form == "repeat":
                start = len(row["target"] + " | ")
                end = start + len(row["mwe"])
            first = encoded.char_to_token(i, len(before[i]) + start)
            last = encoded.char_to_token(i, len(before[i]) + end - 1)
            results.append(self._head(hidden[i, encoded.attention_mask[i] == 1], first, last, row))
        logits, losses = zip(*results, strict=True)
        return torch.stack(logits), torch.stack(losses)

    def _head(self, hidden, first, last, row):
        configuration, idiomatic = self.configuration, row["label"] == 0
        flags = torch.tensor([float(row[name]) for name in configuration.features]).double()
        features = self.head.features(flags)
        if configuration.head == "span":
            parts = [hidden[first : last + 1].mean(0)]
            if configuration.pooling == "span+first_token":
                parts.append(hidden[0])
            if configuration.pooling == "span+expression":
                alone = self.model(**self.tokenizer(row["mwe"], return_tensors="pt"))
                parts.append(alone.last_hidden_state[0, 1:-1].mean(0))
            logit = self.head.output(torch.cat([*parts, features]))[0]
            return logit, -functional.logsigmoid(logit if idiomatic else -logit)
        if configuration.head == "span_prediction":
            scores = self.head.output(hidden)
            if configuration.features:
                scores = torch.cat([scores[:1] + self.head.literal_bias(features), scores[1:]])
            start, end = scores.T
            count = len(hidden)
            best = max(start[i] + end[j] for i in range(1, count) for j in range(i, count))
            i, j = (first, last) if idiomatic else (0, 0)
            return best - start[0] - end[0], -(start.log_softmax(0)[i] + end.log_softmax(0)[j]) / 2
        by_label = self.head.output(torch.cat([hidden[0], features]))
        return by_label[0] - by_label[1], -by_label.log_softmax(0)[row["label"]]

    def optimiser(self, steps):
        configuration = self.configuration
        trained = {name: p for name, p in self.named_parameters() if p.requires_grad}
        spared = [n for n in trained if re.search(r"bias[^.]*$|norm|\.ln_", n.lower())]
        adamw = torch.optim.AdamW(
            [
                {"params": [p for n, p in trained.items() if n not in spared]},
                {"params": [trained[name] for name in spared], "weight_decay": 0},
            ],
            lr=configuration.learning_rate,
            weight_decay=configuration.weight_decay,
        )
        warmup = round(configuration.warmup * steps)
        name = configuration.schedule.replace("constant", "constant_with_warmup")
        return adamw, transformers.get_scheduler(name, adamw, warmup, steps)
