import pyarrow as pa

from idiomsearch.config.configuration import Configuration
from idiomsearch.search.preflight.costs import TrialCost

XLM_R_LARGE = {"hidden_size": 1024, "num_hidden_layers": 24, "vocab_size": 250_002}


def test_memory_covers_a_large_backbone_and_what_training_adds_to_it():
    examples = pa.table({"role": ["train", "select"], "target": ["word " * 30] * 2})

    def cost(train_layers):
        configuration = Configuration(input_form="plain", train_layers=train_layers)
        return TrialCost(configuration, XLM_R_LARGE, examples, folds=1)

    parameters, in_layers = 560e6, 302e6  # as published
    assert 0.98 < cost(0).backbone_bytes / (4 * parameters) < 1.02
    assert 4 * parameters < cost(0).memory_bytes < 8 * parameters
    assert cost(None).memory_bytes > 4 * parameters + 16 * in_layers  # with AdamW
