import idiomsearch
from torch.nn import functional


@idiomsearch.feature("early")
def early(before, mwe, after, language, *, words=2):
    return len(before.split()) <= words


@idiomsearch.loss("focal")
def focal(logits, idiomatic, *, gamma=2.0):
    plain = functional.binary_cross_entropy_with_logits(logits, idiomatic, reduction="none")
    return (1 - (-plain).exp()).clamp(min=1e-6) ** gamma * plain


@idiomsearch.metric("brier")
def brier(idiomatic, probability, language):
    return -((probability - idiomatic) ** 2).mean()
