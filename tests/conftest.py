import functools
import gc
import os
import signal
from pathlib import Path

import pytest

from tests import own_process, tiny

_LONG_FILES = {"test_browser.py", "test_pretend_card.py", "test_private.py", "test_process.py"}


@pytest.fixture(scope="session", autouse=True)
def _private_environment(tmp_path_factory):
    """No test touches the user's cache or asks the hub for a model."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IDIOMSEARCH_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


def pytest_configure(config):
    config.pluginmanager.register(own_process.Plugin(config))
    os.environ["HF_HUB_OFFLINE"] = "1"  # read once, when huggingface_hub is imported
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # idle threads would spin beside the other tests
    # A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # likewise under nohup


def pytest_collection_modifyitems(items):
    """Long files first, so that the two processes of `make test` end together."""
    items.sort(key=lambda item: item.path.name not in _LONG_FILES)


@pytest.fixture(scope="module", autouse=True)
def _quick_garbage_collection():
    """Or each collection walks all that torch, transformers and Ray have imported."""
    gc.collect()
    gc.freeze()


def pytest_ignore_collect(collection_path, config):
    """`pytest -m gpu` looks only in tests/gpu, since other tests import Ray."""
    if config.option.markexpr == "gpu" and collection_path.parent == Path(__file__).parent:
        return collection_path.name != "gpu"
    return None


@pytest.fixture(scope="session")
def backbones(tmp_path_factory):
    """The folder of a tiny model, by architecture."""
    return functools.cache(lambda family: tiny.make_backbone(tmp_path_factory.mktemp("m"), family))


@pytest.fixture(scope="session")
def backbone(backbones):
    return backbones("xlm-roberta")


@pytest.fixture(scope="session")
def tiny_examples():
    from idiomsearch.data.builder import make_examples

    return make_examples(tiny.task_rows())


@pytest.fixture(scope="session")
def public_data():
    if not (folder := os.environ.get("IDIOMSEARCH_TEST_DATA")):
        pytest.skip("IDIOMSEARCH_TEST_DATA is not set")
    return Path(folder).resolve()
