"""Which of the portfolio's models a budget allows, in what order, and on how many rows."""

from dataclasses import dataclass, replace

from idiomsearch.config.configuration import Configuration
from idiomsearch.config.space import Point, SearchSpace
from idiomsearch.search.auto.tailoring import entries
from idiomsearch.search.budget.forecast import Allowance, Forecast

_FIRST_BY, _CORE_BY, _ALL_BY = 0.45, 0.85, 0.95  # shares of the budget
_ROWS_FOR_RELATEDNESS, _ROWS_FOR_THE_CORE = 3000, 1000  # neither is worth a smaller sample

Steps = list[tuple[Point, Configuration]]


@dataclass(frozen=True)
class Portfolio:
    space: SearchSpace
    """With the portfolio as its `try_first`."""
    rows: int
    expected: list[str]
    """The variants that there should be time for."""


def fitted_portfolio(space: SearchSpace, is_seen: bool, allowance: Allowance) -> Portfolio:
    """The core is what matters most, and rows give way to it. The rest follows as time allows.

    The first step is done by half the budget, so that a stop then leaves an ensemble.
    """
    plain, forecast = _without_relatedness(space), allowance.forecast
    choices = [(space, _ROWS_FOR_RELATEDNESS)] if space != plain else []
    for chosen, least in (*choices, (plain, _ROWS_FOR_THE_CORE)):
        steps = _with_room(chosen, forecast)
        core = _core(steps, is_seen)
        early = allowance.rows(_configurations(core[:1]), _FIRST_BY)
        rows = min(early, allowance.rows(_configurations(core), _CORE_BY))
        if rows >= min(least, forecast.rows):
            break
    else:
        core = core[:1]
        if not (rows := allowance.rows(_configurations(core), _CORE_BY)):
            raise allowance.refusal(_configurations(core), _CORE_BY)
        enough = max(_ROWS_FOR_THE_CORE, allowance.least_rows)
        rows = early if 2 * early >= _ROWS_FOR_THE_CORE else min(rows, enough)
    portfolio = _filled(chosen, core, steps, rows, forecast, allowance.until(_ALL_BY))
    if not space.search.try_first:
        return portfolio
    return replace(portfolio, space=portfolio.space.model_copy(update={"search": space.search}))


def widened_portfolio(begun: SearchSpace, whole: SearchSpace, allowance: Allowance) -> Portfolio:
    """The variants of `whole` that fit are added to a search that has begun."""
    if not any("relatedness" in domains for domains in begun.variants.values()):
        whole = _without_relatedness(whole)
    space = begun.model_copy(update={"variants": whole.variants | begun.variants})
    done, forecast = list(entries(begun)), allowance.forecast
    seconds = forecast.seconds(_configurations(done)) + allowance.until(_CORE_BY)
    return _filled(space, done, _with_room(space, forecast), forecast.rows, forecast, seconds)


def _core(steps: Steps, is_seen: bool) -> Steps:
    """Fine-tuning gains most on seen expressions, and a larger backbone on unseen ones."""
    firsts = {entry["variant"]: (entry, each) for entry, each in reversed(steps)}
    tuned = "small_tuned" if "small_tuned" in firsts else "base_tuned"
    wanted = [steps[0][0]["variant"], *([tuned] if is_seen else ["base_probe", "base_head"])]
    return [firsts[name] for name in dict.fromkeys(wanted) if name in firsts]


def _filled(
    space: SearchSpace, core: Steps, steps: Steps, rows: int, forecast: Forecast, seconds: float
) -> Portfolio:
    """A step that doesn't fit comes last if it needs no other backbone, as time may be left."""
    fitting = list(core)
    for step in (step for step in steps if step not in core):
        if forecast.seconds(_configurations([*fitting, step]), rows) <= seconds:
            fitting.append(step)
    backbones = {each.backbone for each in _configurations(fitting)}
    kept = fitting + [s for s in steps if s not in fitting and s[1].backbone in backbones]
    variants = {name: space.variants[name] for name in _variants(kept)}
    search = space.search.model_copy(update={"try_first": tuple(entry for entry, _ in kept)})
    changed = space.model_copy(update={"variants": variants, "search": search})
    return Portfolio(changed, rows, _variants(fitting))


def _without_relatedness(space: SearchSpace) -> SearchSpace:
    variants = {
        name: {key: domain for key, domain in domains.items() if key != "relatedness"}
        for name, domains in space.variants.items()
    }
    return space.model_copy(update={"variants": variants})


def _with_room(space: SearchSpace, forecast: Forecast) -> Steps:
    """Those that fit in memory. If none does, the first is tried anyway."""
    steps = list(entries(space))
    return [step for step in steps if forecast.has_room(step[1])] or steps[:1]


def _configurations(steps: Steps) -> list[Configuration]:
    return [configuration for _, configuration in steps]


def _variants(steps: Steps) -> list[str]:
    return list(dict.fromkeys(str(entry["variant"]) for entry, _ in steps))
