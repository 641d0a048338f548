"""Keeps torch's threads from spinning while they wait for each other.

Beside one busy process, a spinning thread holds the core that its partner needs, and a model runs
many times slower. OpenMP reads these variables once, when torch is imported.
"""

import os

# An idle machine is a quarter slower with no spins, and a tenth with 1,000. With 10,000, a busy one
# takes over three times as long as an idle one.
_PATIENT = {"OMP_WAIT_POLICY": "passive", "GOMP_SPINCOUNT": "3000", "KMP_BLOCKTIME": "0"}


def patient_threads() -> dict[str, str]:
    """The variables for a process that will import torch. The user's own choice comes first."""
    return {name: os.environ[name] for name in _PATIENT if name in os.environ} or dict(_PATIENT)
