"""The splits of a final model: every labelled row trains it, and there is no dev."""

import numpy as np
import pyarrow as pa

from idiomsearch.config.data import DataSettings
from idiomsearch.data.examples import TRAIN


def all_as_train(examples: pa.Table, settings: DataSettings) -> pa.Table:
    """A row that joins train gets an ID such as `dev:7`.

    Rows without a label stay to be predicted, and a corpus that is only scored stays so.
    """
    scored = [name for name, corpus in settings.corpora.items() if corpus.use == "score"]
    trains = examples["label"].is_valid().to_numpy()
    trains = trains & ~np.isin(examples["corpus"].to_numpy(), scored)
    labelled = examples.filter(trains)
    ids = [
        name if split == TRAIN else f"{split}:{name}"
        for split, name in zip(
            labelled["split"].to_pylist(), labelled["id"].to_pylist(), strict=True
        )
    ]
    for name, values in {"id": ids, "split": [TRAIN] * len(ids), "fold": [None] * len(ids)}.items():
        field = labelled.field(name)
        place = labelled.schema.get_field_index(name)
        labelled = labelled.set_column(place, field, pa.array(values, field.type))
    return pa.concat_tables([labelled, examples.filter(~trains)])
