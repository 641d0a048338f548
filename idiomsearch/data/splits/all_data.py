"""The splits of a final model: every labelled row trains it, and there is no dev."""

import pyarrow as pa
import pyarrow.compute as pc

from idiomsearch.data.examples import TRAIN


def all_as_train(examples: pa.Table) -> pa.Table:
    """Rows without a label stay to be predicted. A row that joins train gets an ID like `dev:7`."""
    labelled = examples.filter(pc.field("label").is_valid())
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
    return pa.concat_tables([labelled, examples.filter(pc.field("label").is_null())])
