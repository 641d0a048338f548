"""Whether this machine's PyTorch can train on its GPU."""

import os
import sys


def gpu_problem() -> str | None:
    """Why PyTorch can't use a GPU here, with the remedy. None if it can."""
    import torch

    if sys.platform == "darwin":
        return "idiomsearch trains on CUDA cards only, not on Apple's GPU."
    if not torch.backends.cuda.is_built():
        return f"PyTorch {torch.__version__} is a CPU build. Install a CUDA build from pytorch.org."
    try:
        torch.ones(1, device="cuda").add(1).item()  # a card that is too old fails only in a kernel
    except RuntimeError as error:
        if "out of memory" not in str(error):  # a card that is merely busy can be used later
            cause = str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
            return (
                f"PyTorch {torch.__version__}, built for CUDA {torch.version.cuda}, fails there "
                f"({cause}). Update the driver, or install a build for an older CUDA."
            )
    return None


def hide_gpus() -> None:
    """Keep this process off every card. Ray shows them even to a worker that asked for none."""
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
