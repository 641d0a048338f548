"""Warnings that a search has stopped, or that an ensemble is out of date or has lost a member."""

from collections.abc import Iterator, Mapping

from idiomsearch.errors import InputError, count_of
from idiomsearch.experiment.ensembles import EnsembleRecord
from idiomsearch.report.blocks import Note
from idiomsearch.report.results import ENSEMBLE, Results
from idiomsearch.report.views.commands import rebuilding


def about_work(results: Results, *, named: bool = False) -> list[Note]:
    if not str(work := results.work):
        return []
    cause = "The search was interrupted. " if work.state == "interrupted" else ""
    return [Note(f"{f'{results.name}: ' if named else ''}{cause}{work}", "warning")]


def for_page(
    results: Results, view: str, route: Mapping[str, str]
) -> tuple[Mapping[str, str], list[Note]]:
    """The notices about a page's ensembles, and its route without any that has been deleted."""
    if view in ("tables", "reproducibility"):
        return route, about_all(results)
    if view not in ("progress", "leaderboard", "ensemble", "mistakes"):
        return route, []
    key, prefix = ("system", ENSEMBLE) if view == "mistakes" else ("ensemble", "")
    name, notes = next(iter(results.ensembles), ""), []
    if (of_one := view in ("ensemble", "mistakes")) and key in route:
        if not route[key].startswith(prefix):
            return route, []  # the page is about a trial
        if (asked := route[key].removeprefix(prefix)) in results.ensembles:
            name = asked
        else:
            route = {other: value for other, value in route.items() if other != key}
            text = f'There is no ensemble "{asked}" here. It may have been deleted.'
            notes.append(Note(text, "warning"))
    if record := results.ensembles.get(name):
        notes += [Note(text, "warning") for text in about(results, record)]
        if not of_one and not record.missed(results.trials):  # later ones may have other leaders
            notes += [Note(str(n), "warning") for n in record.notes if n.kind == "close_leaders"]
    return route, notes


def about_all(results: Results, *, named: bool = False) -> list[Note]:
    """With `named`, each notice starts with the experiment's name."""
    texts = [text for record in results.ensembles.values() for text in about(results, record)]
    texts += [str(error) for error in results.files.values() if isinstance(error, InputError)]
    return [Note(f"{results.name}: " * named + text, "warning") for text in texts]


def about(results: Results, record: EnsembleRecord) -> Iterator[str]:
    if later := record.missed(results.trials):
        own = {m.config_id for m in record.members if not m.experiment}
        best = next((s for s in results.standings if s.is_ranked), None)
        is_new = best and best.config_id not in own and any(t in later for t in best.trials)
        leads = f"{best.runs[0].name} now leads the search. " if best and is_new else ""
        remedy = f"To choose from all trials, run: {rebuilding(results, record)}"
        yield (
            f'The ensemble "{record.name}" was built before {count_of(len(later), "trial")} ended. '
            + leads
            + ("Its members were chosen by name." if record.settings.members else remedy)
        )
    for place in sorted(results.gone):
        if lost := [member.name for member in record.members if member.experiment == place]:
            yield (
                f'The ensemble "{record.name}" borrows {", ".join(lost)} from {place}, which has '
                "been moved or deleted. Its stored scores still hold, but it can't predict, and "
                "those members' own predictions are missing here. Put that experiment back, or "
                'run "idiomsearch ensemble" again with its new place.'
            )
