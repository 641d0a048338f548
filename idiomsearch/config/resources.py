"""The `resources` section of a search space."""

from pydantic import ByteSize, Field, PositiveFloat, field_validator

from idiomsearch.config.section import Section


class ResourceSettings(Section):
    """What trials may use. These can change between two runs of one experiment."""

    workers: int = Field(default=1, ge=1)
    """Data-parallel workers in a trial. More than one needs the `train` executor."""

    cpus: float | None = Field(default=None, gt=0)
    """CPUs for each worker. `null` is 1 beside a GPU, else the fewest that keep every core busy."""

    gpus: float | None = Field(default=None, ge=0)
    """GPUs for each worker; 0.25 puts four on a card. `null` shares cards as memory allows."""

    accelerator: str | None = Field(default=None, min_length=1)
    """The type of card to train on, by Ray's name for it, such as `A100`. `null` is any."""

    custom_resources: dict[str, PositiveFloat] = Field(default_factory=dict)
    """Ray's custom resources that each worker takes, such as `{fast_disk: 1}`."""

    concurrency: int | None = Field(default=None, ge=1)
    """Trials at a time at most. `null` is as many as fit. 1 makes a search on CPUs repeatable."""

    checkpoint_budget: ByteSize = ByteSize(20 * 10**9)
    """Disk space for weights. Past it, the worst trials' are deleted, except ensemble members'."""

    resume_seconds: float = Field(default=120, ge=0)
    """How often a trial saves the state that it can resume from, at its next evaluation."""

    stall_seconds: float = Field(default=900, gt=0)
    """A worker that finishes no batch for this long is ended, and its trial is tried again."""

    flash_attention: bool = False
    """On a GPU, use FlashAttention's variable-length kernel, with no padding. Unmeasured."""

    compile: bool = False
    """On a GPU, train the layers through `torch.compile`. Unmeasured."""

    trust_remote_code: bool = False
    """Let a backbone run code from its repository."""

    @field_validator("gpus")
    @classmethod
    def _at_most_one_card(cls, gpus: float | None) -> float | None:
        if gpus is not None and gpus > 1:
            raise ValueError("a worker uses one card at most. Raise workers to use more")
        return gpus

    @field_validator("custom_resources")
    @classmethod
    def _only_custom(cls, resources: dict[str, float]) -> dict[str, float]:
        if built_in := [name for name in resources if name.lower() in ("cpu", "gpu", "memory")]:
            raise ValueError(f'"{built_in[0]}" is not a custom resource. Use cpus and gpus')
        if any(amount > 1 and amount % 1 for amount in resources.values()):
            raise ValueError("Ray takes only whole numbers above 1. Round the amount")
        return resources
