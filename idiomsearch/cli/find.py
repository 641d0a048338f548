import json
from collections import Counter
from collections.abc import Iterator
from typing import Annotated

import typer

from idiomsearch.cli.options import (
    CodeOption,
    ForceOption,
    JsonOption,
    ModelEnsembleOption,
    TableFlags,
    TrustOption,
)
from idiomsearch.cli.predict import row_progress
from idiomsearch.errors import count_of, some


def find(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="An experiment or an export.")],
    texts: Annotated[
        list[str],
        typer.Argument(metavar="TEXT...", help="Text files, corpora, or folders of them."),
    ],
    out: Annotated[
        str, typer.Option(metavar="FILE", help="A .html page, or any file that predict writes.")
    ],
    lexicon: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE", help="One expression a line. Repeatable. Default: those of training."
        ),
    ] = None,
    language: Annotated[
        str | None, typer.Option(metavar="CODE", help="The text's, if the model has several.")
    ] = None,
    keep_common: Annotated[
        bool,
        typer.Option("--keep-common", help='Also look for single words, and such as "go to".'),
    ] = False,
    ensemble: ModelEnsembleOption = None,
    *,
    force: ForceOption = False,
    reading: TableFlags,
    code: CodeOption = None,
    trust_remote_code: TrustOption = False,
    as_json: JsonOption = False,
) -> None:
    """Find idioms in raw text, and say how each is used.

    \b
    Example:
      idiomsearch find models/mine book.txt --lexicon idioms.txt --language EN --out found.jsonl
    """
    from idiomsearch.config.data import DataSettings
    from idiomsearch.config.own_code import Code
    from idiomsearch.data.running_text import Passage, input_files, passages_of, read_expressions
    from idiomsearch.inference.finding import Finder, Found
    from idiomsearch.inference.found_files import write_found
    from idiomsearch.inference.loaded_ensemble import LoadedEnsemble, warn_of_exposure
    from idiomsearch.inference.spec import open_spec
    from idiomsearch.inference.writers import WRITERS
    from idiomsearch.outputs import output_file

    files = input_files(texts)
    target = output_file(out, [*WRITERS, ".html"], [*files, *(lexicon or ())], force=force)
    spec, settings = open_spec(model, ensemble), reading.settings(DataSettings(language=language))
    column = {role: name for role, name in settings.columns.items() if role == "mwe"}
    plain = DataSettings(encoding=settings.encoding, columns=column)
    entries = [entry for path in lexicon or () for entry in read_expressions(path, plain)]
    loaded = LoadedEnsemble(spec, trust_remote_code=trust_remote_code, code=Code.load(code))
    finder = Finder(loaded, entries or None, keep_common=keep_common)
    counts, unseen = Counter(sentences=0, idiomatic=0, literal=0), Counter[str]()

    def passages() -> Iterator[Passage]:
        for passage in (passage for file in files for passage in passages_of(file, settings)):
            yield passage._replace(language=passage.language or spec.language_of_text(None))

    def found() -> Iterator[Found]:
        for passage, occurrences in finder.find(passages()):
            counts.update(["sentences", *(each.usage for each in occurrences)])
            unseen.update(each.mwe for each in occurrences if not each.seen)
            progress(1)
            yield passage, occurrences

    with row_progress("Read", "sentence") as progress:
        write_found(target, found())
    warn_of_exposure("find", finder.doubts)
    if as_json:
        more = {"unseen": dict(unseen.most_common()), "left_out": list(finder.left_out)}
        print(json.dumps({"out": str(target), **counts, **more}, indent=1))
        return
    print(
        f"Wrote {out}: {counts['idiomatic']:,} idiomatic and {counts['literal']:,} literal uses in "
        f"{count_of(counts['sentences'], 'sentence')}."
    )
    if unseen:
        print(
            f"{unseen.total():,} of them have an expression that the model never saw, and so is "
            f"less sure of: {some([mwe for mwe, _ in unseen.most_common()])}."
        )
    if finder.left_out:
        print(f"Too common to look for without --keep-common: {some(finder.left_out)}.")
