import pytest
import torch

from idiomsearch.models.encoders.dropout import dropout


@pytest.mark.parametrize("probability", [0.1, 0.5])
def test_dropout_drops_its_share_independently_and_keeps_the_mean(probability):
    torch.manual_seed(0)
    dropped = dropout(torch.ones(100_001, 4), probability)
    assert dropped.unique().tolist() == pytest.approx([0, 1 / (1 - probability)], 1e-4)
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([probability] * 4, abs=0.005)
    assert (dropped.T.corrcoef() - torch.eye(4)).abs().max() < 0.015
