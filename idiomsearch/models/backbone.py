"""Finding, pinning and loading a pretrained model."""

import functools
import hashlib
import importlib
import inspect
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import huggingface_hub
from filelock import FileLock

from idiomsearch import upgrade
from idiomsearch.data.examples import EXPOSURE_FILE
from idiomsearch.errors import InputError
from idiomsearch.models.cache import cache_folder
from idiomsearch.storage import Location

_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.codes", "adapter_model.*"]
# Some models exist only in PyTorch's own format, which transformers reads with `weights_only`.
_WEIGHT_FILES = ["model*.safetensors", "pytorch_model*.bin"]
_VOCABULARIES = ["tokenizer*", "*vocab*", "*.model"]
_LOADED_FILES = [  # what transformers reads of a folder: other files may come and go
    *_WEIGHT_FILES,
    *["config.json", "*.index.json", "adapter_*", "tokenizer*", "*_tokens*.json"],
    *["*vocab*", "merges.txt", "dict.txt", "*.model", "*.spm", "*.codes", "*.tiktoken"],
]


@dataclass(frozen=True)
class Backbone:
    """A model at one revision. It is small, so it can be sent to a worker that loads it there."""

    source: str
    """A name on the Hugging Face hub, a folder, or an s3:// address."""
    revision: str
    """The hub's commit, or a digest of the folder."""
    trust_remote_code: bool = False
    with_weights: bool = True
    """False fetches only the configuration and the tokenizer, which is all that checks need."""
    zero_types: bool = False
    """Give every token type 0. This and the next serve `upgrade.as_it_was_run`."""
    unmerged: bool = False
    """Leave an adapter in its folder to transformers, which loads it only if PEFT is installed."""

    @classmethod
    def pin(
        cls,
        source: str,
        revision: str | None = None,
        *,
        trust_remote_code: bool = False,
        with_weights: bool = True,
    ) -> "Backbone":
        """Make sure that the model can be had, downloading it if need be.

        A model that is already on this machine is used without asking the hub for a newer one.
        """
        if not is_folder(source):
            snapshot = _download(source, revision, trust_remote_code, with_weights)
            return cls(source, snapshot.name, trust_remote_code, with_weights)
        folder = _model_folder(source)
        loaded = _LOADED_FILES + small_files(True) * trust_remote_code
        if revision is None:
            revision = _digest(folder, loaded)
        elif all(_digest(folder, files) != revision for files in (loaded, *upgrade.OLD_DIGESTS)):
            raise InputError(
                f"{source}: the model's files have changed since they were trained on. Put the "
                "old ones back, or start a new experiment. If this is an export, copy it again."
            )
        return cls(source, revision, trust_remote_code)

    def folder(self) -> Path:
        """Where its files are on this machine."""
        if not is_folder(self.source):
            return _download(self.source, self.revision, self.trust_remote_code, self.with_weights)
        location = _model_folder(self.source)
        if location.is_local:
            return Path(str(location))
        copy = cache_folder() / "backbones" / self.revision
        copy.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(copy.with_suffix(".lock")):
            if not copy.exists():
                location.copy_to(Location(copy.with_suffix(".part")))
                copy.with_suffix(".part").rename(copy)
        return copy

    def config(self) -> Any:
        return _load(self, "AutoConfig")

    @functools.lru_cache(maxsize=2)  # noqa: B019
    def tokenizer(self) -> Any:
        """It is shared within the process, so don't change it."""
        tokenizer = _load(self, "AutoTokenizer")
        if not hasattr(tokenizer, "backend_tokenizer"):
            raise InputError(
                f'Model "{self.source}" has no fast tokenizer, so the expression can\'t be traced '
                "to its tokens. Choose another model, or add a tokenizer.json to it."
            )
        backend = tokenizer.backend_tokenizer
        if backend.get_vocab_size() <= len(tokenizer.all_special_tokens) + 1:
            raise InputError(
                f'Model "{self.source}" has no tokenizer files. Save its tokenizer beside it.'
            )
        backend.no_truncation()  # some come with a limit of their own
        backend.no_padding()
        backend.encode_special_tokens = True  # "[SEP]" in a sentence is text
        return tokenizer

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        encoded = self.tokenizer()(list(texts), add_special_tokens=False, verbose=False)
        return [len(ids) for ids in encoded["input_ids"]]

    def model(self, dtype: str = "float32") -> Any:
        """The encoder, with no head. It is shared too, so don't change it."""
        return _model(self, dtype)

    @functools.lru_cache(maxsize=2)  # noqa: B019
    def skeleton(self) -> Any:
        """The encoder's modules without their weights, to look at its architecture."""
        import torch

        config, trusted = self.config(), self.trust_remote_code
        with _loading(self) as transformers:
            # This imports the model's code, which torch 2.8 can't do on the meta device.
            transformers.MODEL_MAPPING.get(type(config), transformers.PreTrainedModel)
            with torch.device("meta"):
                return transformers.AutoModel.from_config(config, trust_remote_code=trusted)

    def token_classifier(self) -> Any:
        """The model with the tagging head that it was published with."""
        return _load_whole(self, "AutoModelForTokenClassification")

    def save(self, model: Any, folder: str | Path) -> None:
        """Write a model that was made from this one, and the tokenizer."""
        # After loading an adapter, transformers would give every weight a name of PEFT's.
        model.save_pretrained(folder, save_original_format=not self.has_adapter)
        self.tokenizer().save_pretrained(folder)

    @property
    def has_token_types(self) -> bool:
        """Whether the model tells a second segment by its token type.

        The model decides: RemBERT's and ALBERT's tokenizers make types, but don't list them.
        """
        return (getattr(self.config(), "type_vocab_size", None) or 0) > 1

    @property
    def lists_token_types(self) -> bool:
        return "token_type_ids" in self.tokenizer().model_input_names

    @property
    def misreads_token_types(self) -> bool:
        """Whether it accepts types that neither it nor its tokenizer asks for.

        GPT-2 and its kin take a type for a word, and add that word's embedding to every token.
        """
        return (
            not hasattr(self.config(), "type_vocab_size")
            and "token_type_ids" in inspect.signature(self.skeleton().forward).parameters
            and not self.lists_token_types
        )

    @property
    def has_adapter(self) -> bool:
        return (self.folder() / "adapter_config.json").exists()

    @property
    def max_tokens(self) -> int:
        """The longest input that it has positions for. RoBERTa and XLM-R reserve two of them."""
        return int(getattr(self.config(), "max_position_embeddings", None) or 514) - 2


def small_files(with_code: bool) -> list[str]:
    """Patterns for all that a model needs beside its weights."""
    return _SMALL_FILES + ["*.py"] * with_code


def is_folder(source: str) -> bool:
    return source.startswith(("s3://", "/", ".", "~")) or Path(source).is_dir()


def _model_folder(source: str) -> Location:
    if not ((folder := Location(source)) / "config.json").exists():
        raise InputError(
            f"{folder}: no model here (config.json is missing). Give a folder written by "
            "save_pretrained, or a name on the Hugging Face hub. If it has moved, put it back, or "
            "run the search again with its new path."
        )
    return folder


def _digest(folder: Location, patterns: Sequence[str]) -> str:
    digest = hashlib.sha256()
    for file in folder.children():
        if any(fnmatchcase(file.name, pattern) for pattern in patterns) and not file.is_dir():
            with file.open() as content:
                while block := content.read(1 << 23):
                    digest.update(block)
    return digest.hexdigest()[:40]


@functools.cache
def _download(name: str, revision: str | None, with_code: bool, with_weights: bool) -> Path:
    small = small_files(with_code)
    wanted = _WEIGHT_FILES if with_weights else ["config.json"]

    def fetch(weights: str, *, offline: bool) -> Path | None:
        folder = Path(
            huggingface_hub.snapshot_download(
                name,
                revision=revision,
                allow_patterns=[*small, EXPOSURE_FILE, weights],
                ignore_patterns=["*/*"],
                local_files_only=offline,
            )
        )
        return folder if any(folder.glob(weights)) else None

    def has_tokenizer(folder: Path) -> bool:
        return any(any(folder.glob(pattern)) for pattern in _VOCABULARIES)

    cause = "it has no PyTorch weights"
    for weights in _WEIGHT_FILES:
        with suppress(OSError, ValueError):
            if folder := fetch(weights, offline=True):
                if has_tokenizer(folder):
                    return folder
                # As after `AutoModel.from_pretrained`. Another revision would need new weights.
                revision, wanted = folder.name, [weights]
                break
    try:
        for weights in wanted:
            if folder := fetch(weights, offline=False):
                if has_tokenizer(folder):
                    return folder
                cause = "no tokenizer was found"  # offline, the client gives what is cached
    except Exception as error:  # the hub's client and its HTTP library raise many kinds
        cause = _first_line(error)
    raise InputError(
        f'Model "{name}" can\'t be downloaded ({cause}). Check its name and the connection, '
        'log in if it is gated, or run "idiomsearch prefetch" on a machine with internet access.'
    )


@contextmanager
def _loading(backbone: Backbone) -> Iterator[Any]:
    """Yields transformers, and explains what goes wrong with it."""
    import transformers  # seconds that `pin` alone needn't spend

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield transformers
    except Exception as error:  # a damaged file surfaces as whatever its parser raises
        _refuse_broken_companions()
        raise InputError(
            f'Model "{backbone.source}" can\'t be loaded ({_first_line(error)}). Use an encoder '
            "that transformers knows, or --set trust_remote_code=true if it brings its own code."
        ) from error


def _refuse_broken_companions() -> None:
    """transformers imports these if they are installed, and each fits one version of torch."""
    for package in ("torchvision", "torchaudio"):
        try:
            importlib.import_module(package)
        except Exception as error:
            if not (isinstance(error, ModuleNotFoundError) and error.name == package):
                raise InputError(
                    f"The installed {package} can't be imported ({_first_line(error)}), so "
                    "transformers can't load a model. It was probably built for another PyTorch. "
                    f'idiomsearch doesn\'t need it: run "pip uninstall {package}".'
                ) from error


def _load(backbone: Backbone, auto_class: str, **options: Any) -> Any:
    folder = backbone.folder()
    with _loading(backbone) as transformers:
        return getattr(transformers, auto_class).from_pretrained(
            folder, trust_remote_code=backbone.trust_remote_code, **options
        )


@functools.lru_cache(maxsize=2)
def _model(backbone: Backbone, dtype: str) -> Any:
    model = _load_whole(backbone, "AutoModel", dtype)
    if getattr(model, "pooler", None) is not None:
        model.pooler = None
    return model


def _load_whole(backbone: Backbone, auto_class: str, dtype: str = "float32") -> Any:
    from idiomsearch.models.encoders.lora import merge_adapters, require_peft  # imports torch

    if merges := backbone.has_adapter and not backbone.unmerged:
        require_peft(f'The adapter in "{backbone.source}"')  # or it would be left out in silence
        _check_without_adapter(backbone)
    # On a card, transformers would otherwise fetch kernels from the hub: code that nobody pinned.
    model, report = _load(
        backbone, auto_class, dtype=dtype, use_kernels=False, output_loading_info=True
    )
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise InputError(
            f'Model "{backbone.source}" lacks weights that this use needs, such as {missing[0]}, '
            "and they would be random. Choose a checkpoint that has them."
        )
    if merges:
        with _loading(backbone):
            merge_adapters(model)
    return model.requires_grad_(False).eval()


def _check_without_adapter(backbone: Backbone) -> None:
    """Beside an adapter, transformers reports only which of the adapter's weights are missing."""
    with tempfile.TemporaryDirectory() as bare:
        for file in backbone.folder().iterdir():
            if not file.name.startswith("adapter_"):
                Path(bare, file.name).symlink_to(file.absolute())
        try:
            _load_whole(replace(backbone, source=bare), "AutoModel", "auto")
        except InputError as error:
            raise InputError(str(error).replace(bare, backbone.source)) from error


def _first_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
