import pytest

from tests import tiny


@pytest.fixture(scope="session")
def task(tmp_path_factory):
    return tiny.write_task(tmp_path_factory.mktemp("task"))
