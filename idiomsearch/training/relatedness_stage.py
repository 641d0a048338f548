"""Computing an experiment's relatedness, once for all its trials."""

import math
from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from idiomsearch import upgrade
from idiomsearch.data.examples import TRAINED_ON
from idiomsearch.data.numbers import relatedness_column, with_column
from idiomsearch.models import pulse
from idiomsearch.models.backbone import Backbone
from idiomsearch.models.relatedness import cosines, vectors_of
from idiomsearch.models.standardising import Standardiser, language_groups

_SAMPLE_ROWS = 8192  # the statistics come from at most so many training rows


def with_relatedness(
    examples: pa.Table,
    name: str,
    encoder: Backbone,
    statistics: Standardiser | None,
    neighbours: Mapping[str, str],
    gpus: float,
) -> tuple[pa.Table, Standardiser]:
    """The examples with their cosines, and the statistics that standardised the vectors.

    Given the statistics, only the rows that have no cosines get them.
    """
    column = relatedness_column(name)
    encoder = upgrade.as_it_was_run(encoder, statistics.format) if statistics else encoder
    values = [None] * len(examples)
    if statistics and column in examples.column_names:
        values = examples[column].to_pylist()
    rows = np.flatnonzero([value is None for value in values])
    lacking = examples.take(rows)
    chunks = []
    with pulse.stage("Relatedness", len(lacking)) as count:
        for chunk in vectors_of(lacking, encoder, cache=True, gpus=gpus):
            chunks.append(chunk)
            count.done += len(chunk)
    if statistics is None:  # no label is read
        training = with_column(examples, "place", pa.array(rows)).filter(TRAINED_ON)
        training = training[:: math.ceil(len(training) / _SAMPLE_ROWS)]
        every = [vectors for chunk in chunks for vectors in chunk]
        sample = np.stack([every[place] for place in training["place"].to_numpy()])
        statistics = Standardiser.fit(sample, language_groups(training, neighbours))
    for row, found in zip(rows, cosines(chunks, lacking, statistics).to_pylist(), strict=True):
        values[row] = found
    return with_column(examples, column, pa.array(values, pa.list_(pa.float32()))), statistics
