"""`idiomsearch refit`"""

from typing import Annotated

import typer

from idiomsearch.cli import data_options as data_
from idiomsearch.cli import options as shared


def refit(
    experiment: Annotated[str, typer.Argument(help="The experiment that has the ensemble.")],
    data: Annotated[str, typer.Option(metavar="PATH", help="The data to train on now.")],
    out: Annotated[str, typer.Option(metavar="DIR", help="A folder for the new experiment.")],
    ensemble: shared.EnsembleOption = "default",
    assignments: shared.ResourcesOption = None,
    time_limit: shared.TimeLimitOption = None,
    address: shared.AddressOption = None,
    executor: shared.ExecutorOption = None,
    column: data_.ColumnOption = None,
    no_header: data_.NoHeaderOption = False,
    label: data_.LabelOption = None,
    span_format: data_.SpanFormatOption = None,
    missing_span: data_.MissingSpanOption = None,
    language: data_.LanguageOption = None,
    encoding: data_.EncodingOption = None,
    as_json: shared.JsonOption = False,
) -> None:
    """Train an ensemble's members again on other data, with their seeds and stopping points.

    Example: idiomsearch refit experiments/quick --data semeval2022 --out experiments/refit
    """
    from idiomsearch.search.options import RunOptions

    options = RunOptions(address=address, executor=executor, time_limit=time_limit)

    from idiomsearch.cli.ensemble_view import print_record
    from idiomsearch.config.space_file import parse_overrides
    from idiomsearch.experiment.folder import ExperimentFolder
    from idiomsearch.search import retraining

    source = ExperimentFolder.open(experiment)
    settings = source.manifest().space.data.model_copy(update={"path": data})
    settings = data_.data_settings(
        settings, column, label, span_format, missing_span, language, encoding, no_header=no_header
    )
    resources = parse_overrides(assignments or [])
    record = retraining.refit(source, ensemble, settings, ExperimentFolder(out), options, resources)
    print_record(record, as_json=as_json)
