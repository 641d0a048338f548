import socket

import pytest

from idiomsearch.errors import InputError
from idiomsearch.search.ray.session import ray_session


def test_an_address_where_no_cluster_listens_is_refused_at_once():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(InputError, match=r"can't join.*refused"), ray_session(address):
            pass


def test_a_dashboards_address_is_answered_with_ray_job_submit():
    with pytest.raises(InputError, match="ray job submit"), ray_session("http://127.0.0.1:8265"):
        pass
