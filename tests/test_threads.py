import json
import os
import subprocess
import sys

import pytest

NAMES = ("OMP_WAIT_POLICY", "GOMP_SPINCOUNT", "KMP_BLOCKTIME")
SHOW = f"print(json.dumps({{n: os.environ[n] for n in {NAMES} if n in os.environ}}))"
COMMAND = """
from idiomsearch.cli import main
assert "torch" not in sys.modules
sys.argv = ["idiomsearch", "--version"]
with contextlib.suppress(SystemExit):
    main()
"""


def settings_after(code, **given):
    own = {name: value for name, value in os.environ.items() if name not in NAMES}
    script = f"import contextlib, json, os, sys\n{code}\n{SHOW}"
    said = subprocess.check_output([sys.executable, "-c", script], env=own | given, text=True)
    return json.loads(said.splitlines()[-1])


def test_a_command_keeps_threads_from_spinning():
    assert settings_after(COMMAND)["OMP_WAIT_POLICY"] == "passive"


@pytest.mark.parametrize("given", [{"OMP_WAIT_POLICY": "active"}, {"GOMP_SPINCOUNT": "7"}])
def test_a_value_that_the_user_has_set_wins_over_all_of_ours(given):
    assert settings_after(COMMAND, **given) == given


def test_importing_changes_no_setting():
    assert settings_after("from idiomsearch import Predictor, run_search") == {}
