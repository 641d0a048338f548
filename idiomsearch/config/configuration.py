"""The hyperparameters. Every field here can be searched."""

import hashlib
import json
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from idiomsearch.config.domain import Value
from idiomsearch.config.feature_columns import in_one_spelling
from idiomsearch.config.heads import HEADS, OWN_HEAD, POOLINGS, HeadNeeds
from idiomsearch.config.parts import SEPARATOR
from idiomsearch.config.section import Section

SENTENCE_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
COSINES = 14
"""How many numbers `relatedness` gives a head."""

_OF_DESCENT = {  # the parameters that a solved head ignores
    *["train_layers", "reinit_layers", "learning_rate", "layer_decay", "warmup", "weight_decay"],
    *["max_grad_norm", "batch_size", "epochs", "dropout", "average_decay", "rdrop", "adversarial"],
    *["evaluations_per_epoch", "evaluation_steps", "checkpoint_per_language"],
    *["lora_rank", "schedule", "loss", "label_smoothing"],
}
_ONE_STEP = {"train_layers": 0, "epochs": 1, "evaluations_per_epoch": 1}


def _encoder_name(written: Any) -> Any:
    return SENTENCE_ENCODER if written is True else written or None


class Configuration(Section):
    """One choice of hyperparameters, seed apart. The user's own parameters are its extra fields."""

    model_config = ConfigDict(extra="allow")

    backbone: str = Field(default="FacebookAI/xlm-roberta-base", min_length=1)
    """A Hugging Face model's name or folder, or `EXPERIMENT:TRIAL`. Its own head is not used."""

    ner_stage: bool = False
    """Fine-tune the backbone for named entities first, on the files of the `ner` section."""

    keep_layers: int | None = Field(default=None, ge=1)
    """How many of the encoder's layers to keep, from the bottom. `null` keeps all."""

    train_layers: int | None = Field(default=None, ge=0)
    """How many of the kept layers to train, from the top. `null` trains all, and the embeddings."""

    reinit_layers: int = Field(default=0, ge=0)
    """How many top layers start from random weights."""

    lora_rank: int | None = Field(default=None, ge=1)
    """Train [LoRA adapters](backbones.md#lora) of this rank, and not the layers' own weights."""

    head: str = "span"
    """`span`, `first_token`, `span_prediction`, `neamer`, `exemplar`, `ridge`, or your own."""

    pooling: Literal["span", "span+first_token", "span+expression"] = "span"
    """[What the `span` and `ridge` heads read](search-spaces.md#heads-and-inputs)."""

    input_form: Literal["plain", "expression", "context", "both", "repeat"] = "expression"
    """[The text that the backbone reads](search-spaces.md#heads-and-inputs)."""

    markers: bool = False
    """Put square brackets round the expression."""

    max_length: int = Field(default=256, ge=16)
    """The most tokens in an input. The context is cut first, and the expression is never cut."""

    locality_features: bool | None = None
    """Use [locality features](data.md#locality-features). `null` is on only with `head: neamer`."""

    feature_entity: bool = Field(default=True, title="Entity")
    """A locality feature: the expression is, or is in, a named entity. Needs `tagger`."""

    feature_capitalised: bool = Field(default=True, title="Capitalised")
    """A locality feature: the expression's first and last words are capitalised."""

    feature_be_a: bool = Field(default=True, title="“Be a *”")
    """A locality feature: a form of "be" and an indefinite article come just before."""

    feature_the: bool = Field(default=True, title="“The *”")
    """A locality feature: the English "the" comes just before."""

    feature_quotation: bool = Field(default=True, title="Quotation")
    """A locality feature: the expression is in quotation marks."""

    feature_parenthesis: bool = Field(default=True, title="Parenthesis")
    """A locality feature: the expression is in parentheses."""

    relatedness: Annotated[str | None, BeforeValidator(_encoder_name)] = None
    """The sentence encoder for [relatedness](features.md#relatedness). `true` is a MiniLM."""

    feature_columns: Annotated[str | None, BeforeValidator(in_one_spelling)] = None
    """Give the head these numeric columns of your data. `predict` then requires them."""

    own_features: Annotated[str | None, BeforeValidator(in_one_spelling)] = None
    """Give the head these features of [your own code](own-method.md)."""

    ridge_penalty: float = Field(default=16000, gt=0)
    """`ridge` head only: the penalty on the squared weights of the encoder's vectors."""

    ridge_feature_penalty: float = Field(default=1000, gt=0)
    """`ridge` head only: the same for locality features, relatedness and your own columns."""

    learning_rate: float = Field(default=2e-5, gt=0)
    """AdamW's peak learning rate. It rises linearly during the warm-up."""

    schedule: Literal["linear", "cosine", "constant"] = "linear"
    """After the warm-up, the rate falls to zero along a line or a cosine, or stays."""

    layer_decay: float = Field(default=1, gt=0, le=1)
    """Each layer below the top one learns at this fraction of the rate of the one above."""

    warmup: float = Field(default=0.05, ge=0, lt=1)
    """The share of the steps in which the learning rate rises."""

    weight_decay: float = Field(default=0.01, ge=0)
    """AdamW's decay, on all weights but biases and layer norms."""

    max_grad_norm: float | None = Field(default=1, gt=0)
    """Gradients are clipped to this norm. `null` turns clipping off."""

    batch_size: int = Field(default=16, ge=1)
    """Examples in a step, whatever the number of workers or micro-batches."""

    epochs: int = Field(default=3, ge=1)
    """Passes over the training data."""

    dropout: float | None = Field(default=None, ge=0, lt=1)
    """Hidden, attention and head dropout. `null`: the backbone's, or 0.1 if `rdrop` needs it."""

    precision: Literal["auto", "mixed", "fp32", "bf16", "fp16", "fp64"] = "auto"
    """`auto`: bf16 or fp16 on a GPU, fp32 on a CPU. `mixed`: the same, but bf16 if a CPU has it."""

    average_decay: float = Field(default=0, ge=0, lt=1)
    """Use a moving average of the weights, with this decay at each step, such as 0.99. 0 is off."""

    rdrop: float = Field(default=0, ge=0)
    """R-Drop: run each batch twice with dropout, and penalise disagreement this much. 0 is off."""

    adversarial: float = Field(default=0, ge=0)
    """Adversarial training: how far the word embeddings are moved to raise the loss. 0 is off."""

    loss: str = "cross_entropy"
    """`cross_entropy`, or a loss of [your own code](own-method.md)."""

    label_smoothing: float = Field(default=0, ge=0, lt=1)
    """This share of each target is spread evenly over both labels. 0 is off."""

    class_weights: bool = False
    """Weigh examples so that both labels count equally."""

    class_weight_power: float = Field(default=1, gt=0, le=1)
    """With `class_weights`, the weights are raised to this power. 0.5 goes half the way."""

    one_shot_weight: float = Field(default=1, gt=0)
    """How many ordinary examples a one-shot example counts for."""

    train_share: float = Field(default=1, gt=0, le=1)
    """The share of expressions to train on, for a [learning curve](paper.md#the-learning-curve)."""

    evaluations_per_epoch: int = Field(default=3, ge=1)
    """How often dev is scored in an epoch. The best-scoring checkpoint is the trial's result."""

    evaluation_steps: int | None = Field(default=None, ge=1)
    """Score dev every so many steps, in place of `evaluations_per_epoch`."""

    checkpoint_per_language: bool = False
    """Keep the best checkpoint for each language of dev, not one for all."""

    @model_validator(mode="after")
    def _layers_fit(self) -> Self:
        limit = self.keep_layers
        if limit is not None and (self.train_layers or 0) > limit:
            raise ValueError(
                f"train_layers is {self.train_layers} but keep_layers is only {limit}. "
                "Train fewer layers, or keep more"
            )
        limit = limit if self.train_layers is None else self.train_layers
        if limit is not None and self.reinit_layers > limit:
            raise ValueError(
                f"reinit_layers is {self.reinit_layers} but only {limit} layers are trained. "
                "Re-initialise fewer layers, or train more"
            )
        if self.lora_rank and self.reinit_layers:
            raise ValueError(
                "LoRA would leave re-initialised layers random. Remove lora_rank or reinit_layers"
            )
        return self

    @model_validator(mode="before")
    @classmethod
    def _drop_what_the_head_ignores(cls, values: Any) -> Any:
        """Reset unused parameters, so that configurations of the same model are equal."""
        if not isinstance(values, dict):
            return values
        head, features = values.get("head", "span"), values.get("locality_features")
        used = {name: value for name, value in values.items() if _uses(head, features, name)}
        if used.get("train_layers") == 0:
            used.pop("lora_rank", None)
        if not used.get("class_weights"):
            used.pop("class_weight_power", None)
        parts = [head, used.get("loss"), *_names(in_one_spelling(used.get("own_features")))]
        for name in used.keys() - cls.model_fields.keys():
            if SEPARATOR not in name:
                raise ValueError(f'unknown parameter "{name}". A later version may have added it')
            if name.partition(SEPARATOR)[0] not in parts:
                del used[name]
        return used if _uses(head, features, "epochs") else used | _ONE_STEP

    def uses(self, name: str) -> bool:
        """False for a parameter that the head ignores."""
        if SEPARATOR in name:
            return name in (self.model_extra or {})
        return _uses(self.head, self.locality_features, name)

    @property
    def values(self) -> dict[str, Value]:
        """Every parameter, with those of the user's own parts that it uses."""
        return vars(self) | (self.model_extra or {})

    def value(self, name: str) -> Value:
        """None for a parameter of one of the user's parts that it doesn't use."""
        return getattr(self, name, None)

    @property
    def part_names(self) -> tuple[str, ...]:
        """Its head, loss and own features."""
        return self.head, self.loss, *self.own_feature_names

    @property
    def own_feature_names(self) -> tuple[str, ...]:
        return _names(self.own_features)

    @property
    def needs(self) -> HeadNeeds:
        return HEADS.get(self.head, OWN_HEAD)

    @property
    def reads(self) -> tuple[int, ...]:
        """The flags of the tokens that the head reads."""
        return self.needs.reads or POOLINGS[self.pooling]

    @property
    def features(self) -> tuple[str, ...]:
        """The locality features that the head reads, as columns of the examples."""
        switches = (name for name in _FEATURE_SWITCHES if self.uses(name) and getattr(self, name))
        return tuple(name.removeprefix("feature_") for name in switches)

    @property
    def columns(self) -> tuple[str, ...]:
        """The names in `feature_columns`."""
        return _names(self.feature_columns)

    @property
    def numbers(self) -> int:
        """How many numbers the head reads after the locality features."""
        return COSINES * bool(self.relatedness) + len(self.columns + self.own_feature_names)

    @property
    def config_id(self) -> str:
        """A short digest, the same for every way of writing one model.

        Defaults are left out of it, so a new parameter changes no old ID. A new feature must
        default to off for the same reason.
        """
        spelt_out = {"head", "locality_features", *_FEATURE_SWITCHES}
        if self.evaluation_steps:
            spelt_out.add("evaluations_per_epoch")
        chosen = self.model_dump(exclude_defaults=True, exclude=spelt_out)
        chosen["head"] = next((n for n in HEADS if HEADS[n].code == self.needs.code), self.head)
        chosen["features"] = self.features
        return "c" + hashlib.sha256(json.dumps(chosen, sort_keys=True).encode()).hexdigest()[:9]


def parameter_names(configurations: Iterable[Configuration]) -> list[str]:
    """The built-in parameters, then any of the user's own that these configurations have."""
    own = {name for configuration in configurations for name in configuration.model_extra or ()}
    return [*Configuration.model_fields, *sorted(own)]


def _names(listed: object) -> tuple[str, ...]:
    return tuple(listed.split(", ")) if isinstance(listed, str) else ()


def _uses(head: object, locality_features: object, name: str) -> bool:
    needs = HEADS.get(str(head), OWN_HEAD)
    if name in _FEATURE_SWITCHES:
        return needs.features if locality_features is None else bool(locality_features)
    if name in _OF_DESCENT:
        return not needs.solved
    if name.startswith("ridge_"):
        return needs.solved
    return name != "pooling" or needs.reads is None


FEATURES = {
    name.removeprefix("feature_"): field.title or name
    for name, field in Configuration.model_fields.items()
    if name.startswith("feature_") and field.annotation is bool
}
"""Each locality feature's name, which is also its column of the examples, and its title."""
_FEATURE_SWITCHES = tuple(f"feature_{name}" for name in FEATURES)
