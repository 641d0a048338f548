"""What each head needs. Code that treats heads differently asks here, never for a head's name."""

from dataclasses import dataclass

# A token's flags, as bits. A head reads the tokens that have one of its flags.
ANY = 1  # every token of the input
FIRST = 2  # the input's first token
SPAN = 4  # a token of the expression, where it stands in the sentence
ALONE = 8  # a token of the expression, encoded by itself in a second sequence

POOLINGS = {"span": (SPAN,), "span+first_token": (SPAN, FIRST), "span+expression": (SPAN, ALONE)}


@dataclass(frozen=True)
class HeadNeeds:
    """It stands apart from the head's code so that results can be read without torch."""

    code: str
    """Its module in `models/heads`, and its class."""
    reads: tuple[int, ...] | None = None
    """The flags of the tokens that it reads. None leaves them to the `pooling` parameter."""
    means: bool = False
    """Whether it reads only the mean of each flag's tokens, which can then be computed once."""
    solved: bool = False
    """Whether it is fitted in one step on a frozen encoder, and not by gradient descent."""
    features: bool = False
    """Whether it gets the locality features when `locality_features` is not set."""
    exemplars: bool = False
    """Whether it compares a use with labelled uses of the same expression."""
    one_shot_caveat: str = ""
    """A warning that is printed beside the one-shot score of an ensemble that includes it."""


HEADS = {
    "span": HeadNeeds("span:SpanHead", means=True),
    "first_token": HeadNeeds("first_token:FirstTokenHead", (FIRST,), means=True),
    "span_prediction": HeadNeeds("span_prediction:SpanPredictionHead", (ANY,)),
    "neamer": HeadNeeds("first_token:FirstTokenHead", (FIRST,), means=True, features=True),
    "exemplar": HeadNeeds(
        "exemplar:ExemplarHead",
        (SPAN,),
        means=True,
        exemplars=True,
        one_shot_caveat="The exemplar head learns that an expression whose examples all have one "
        "label keeps that label. This holds where one example was picked for each label, as in "
        "SemEval-2022 or by idiomsearch. With examples picked at random, expect a lower score.",
    ),
    "ridge": HeadNeeds("ridge:RidgeHead", means=True, solved=True),
}
OWN_HEAD = HeadNeeds("", (ANY,))
"""A head from `--code` may read any token."""
