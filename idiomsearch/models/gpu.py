"""Whether this build of PyTorch can compute on the machine's card."""


def card_problem() -> str | None:
    """Why a CUDA build of PyTorch can't use the card, with the remedy. None if it can."""
    import torch  # the search's driver imports this module, and needs no torch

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
