import pytest

from tests import tiny


@pytest.fixture(scope="session")
def task(tmp_path_factory):
    return tiny.write_task(tmp_path_factory.mktemp("task"))


@pytest.fixture(scope="module")
def local_ray():
    """One private Ray for a module's searches, which saves starting it for each."""
    from idiomsearch.search.ray.session import ray_session

    with ray_session("local"):
        yield
