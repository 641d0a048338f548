import subprocess
import sys
import tempfile
from pathlib import Path

from idiomsearch.search.ray.scratch import temp_folder

HOLD_ONE = """
from idiomsearch.search.ray.scratch import temp_folder
with temp_folder() as folder:
    print(folder, flush=True)
    input()
"""


def test_only_the_folder_of_a_run_that_was_killed_is_swept():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", HOLD_ONE], **pipes) as run:
        held = Path(run.stdout.readline().strip())
        with tempfile.TemporaryDirectory(prefix="ray", dir=held.parent) as anothers:
            with temp_folder() as ours, temp_folder():
                assert held.exists() and Path(ours).exists()
            run.kill()
            run.wait()
            with temp_folder():
                assert not held.exists() and Path(anothers).exists()
