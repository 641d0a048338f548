import socket

import pytest

from idiomsearch.errors import InputError
from idiomsearch.report.server import access
from idiomsearch.report.server.access import free_port, given_token, required_token


def test_a_port_that_serve_would_silently_share_is_refused():
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(InputError, match="Choose another port"):
            free_port("127.0.0.1", port)
    assert free_port("127.0.0.1", port) == port


def test_any_address_but_loopback_gets_a_token():
    assert [required_token(host, None) for host in ("127.0.0.1", "::1", "localhost")] == [None] * 3
    made = {required_token(host, None) for host in ("0.0.0.0", "::", "", "node.test")}
    assert len(made) == 4 and all(len(token) >= 32 for token in made)
    assert required_token("0.0.0.0", "the-users-own-token") == "the-users-own-token"


def test_a_second_dashboard_takes_another_port_unless_one_was_asked_for(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        usual = taken.getsockname()[1]
        monkeypatch.setattr(access, "USUAL_PORT", usual)
        assert free_port("127.0.0.1", None) not in (0, usual)
    assert free_port("127.0.0.1", None) == usual


def test_the_environments_token_holds_where_none_is_given(monkeypatch):
    monkeypatch.setenv("IDIOMSEARCH_DASHBOARD_TOKEN", "from-the-environment")
    assert given_token(None) == "from-the-environment"
    assert given_token("from-the-option") == "from-the-option"
