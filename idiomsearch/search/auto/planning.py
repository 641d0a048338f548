"""From the bundled portfolio to one experiment's space, and the lines that explain it."""

import functools
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace

import huggingface_hub
import pyarrow as pa

from idiomsearch.config.configuration import Configuration
from idiomsearch.config.space import SearchSpace
from idiomsearch.data.corpora import Corpora
from idiomsearch.data.examples import SELECT, TEST, TRAIN
from idiomsearch.data.splits.sampling import sampled
from idiomsearch.errors import InputError
from idiomsearch.models.backbone import Backbone
from idiomsearch.search.auto.overrides import FIRST_WORD, load_portfolio
from idiomsearch.search.auto.portfolio import Portfolio, fitted_portfolio, widened_portfolio
from idiomsearch.search.auto.profile import Profile, describe_evaluation, with_evaluation
from idiomsearch.search.auto.tailoring import entries, is_mostly_seen, tailored
from idiomsearch.search.budget.forecast import Allowance, Forecast, describe_sample
from idiomsearch.search.budget.hardware import Hardware
from idiomsearch.search.options import RunOptions
from idiomsearch.search.preflight.backbones import Known, model_names, pin_model


def write_space(
    space: SearchSpace,
    corpora: Corpora,
    hardware: Hardware,
    options: RunOptions,
    download: Callable[[SearchSpace, Known], object],
) -> tuple[SearchSpace, pa.Table]:
    """`space` is the portfolio with the user's keys set. Its description becomes the plan."""
    data = Profile.of([*corpora.rows, *(row for rows in corpora.tests.values() for row in rows)])
    space = space.model_copy(update={"data": with_evaluation(space.data, data, options.given)})
    examples, rows = corpora.arranged(space.data), data.rows
    for _ in range(2):  # downloads use some of the budget, and a sample needs more epochs
        missing, sample = list[str](), replace(data, rows=rows)
        whole, forecast = _tailored(space, sample, examples, options.given, hardware, missing)
        allowance = Allowance(space, forecast, options)
        plan = fitted_portfolio(whole, is_mostly_seen(space, data), allowance)
        download(plan.space, {})
        rows = min(rows, plan.rows)

    lines = [f"{FIRST_WORD} {data}", f"Evaluation: {describe_evaluation(space.data, data)}"]
    settings = space.data
    if plan.rows < forecast.rows:
        settings = settings.model_copy(update={"max_rows": plan.rows})
        lines.append(describe_sample(plan.rows, forecast))
    lines += _describe(plan, whole, hardware, missing)
    written = plan.space.model_copy(update={"data": settings, "description": "\n".join(lines)})
    return written, sampled(examples, settings)


def widen_space(
    space: SearchSpace, examples: pa.Table, hardware: Hardware, options: RunOptions
) -> SearchSpace:
    """A space that `auto` wrote, with the further models that its new budget allows."""
    rows = examples.to_pylist()
    data = Profile.of(
        [r | {"split": TRAIN if r["role"] in (TRAIN, SELECT) else TEST} for r in rows]
    )
    given = {key: domain.model_dump() for key, domain in space.parameters.items()}
    portfolio = load_portfolio(given, space.code).variants
    missing, every = list[str](), space.model_copy(update={"variants": portfolio})
    whole, forecast = _tailored(every, data, examples, given, hardware, missing)
    plan = widened_portfolio(space, whole, Allowance(space, forecast, options))
    kept = [line for line in space.description.splitlines() if not line.startswith(("In", "Not"))]
    lines = [*kept, *_describe(plan, whole, hardware, missing)]
    return plan.space.model_copy(update={"description": "\n".join(lines)})


def _tailored(
    space: SearchSpace,
    data: Profile,
    examples: pa.Table,
    given: Collection[str],
    hardware: Hardware,
    missing: list[str],
) -> tuple[SearchSpace, Forecast]:
    """The models that can't be had are added to `missing`, unless the user named them."""
    pin = functools.partial(pin_model, known={}, trusted=space.resources.trust_remote_code)
    is_offline = huggingface_hub.is_offline_mode()

    @functools.cache
    def find(name: str) -> Backbone | None:
        with suppress(InputError):
            return pin(name, with_weights=is_offline)
        missing.append(name)
        return None

    whole = tailored(space, data, given, find)
    if not whole.variants and not missing:
        raise InputError(
            "--set variant: it needs PEFT for LoRA, or has no use for that head. Choose another."
        )
    if not whole.variants:
        raise InputError(
            f'None of the models of "auto" can be downloaded, such as {missing[0]}. Check the '
            'connection, run "idiomsearch prefetch auto" on a machine that has one, or name a '
            "model that is here with --set backbone=FOLDER."
        )
    models: Mapping[str, Backbone] = {n: find(n) or pin(n) for n in model_names(whole)}
    return whole, Forecast(whole, examples, models, hardware)


def _describe(
    plan: Portfolio, whole: SearchSpace, hardware: Hardware, missing: list[str]
) -> list[str]:
    def listed(space: SearchSpace, variants: Collection[str]) -> str:
        kinds: dict[str, dict[str, None]] = {}
        for entry, each in entries(space):
            if entry["variant"] in variants:
                kind = _kind(each) + (" with exemplars" if each.needs.exemplars else "")
                kinds.setdefault(each.backbone.rpartition("/")[2], {})[kind] = None
        return "; ".join(f"{backbone} ({', '.join(own)})" for backbone, own in kinds.items())

    models = listed(plan.space, plan.expected)
    if any(each.relatedness for _, each in entries(plan.space)):
        models += "; and relatedness"
    lines = [f"In {plan.space.search.budget} on {hardware}: {models}. Optuna spends what is left."]
    if later := listed(whole, whole.variants.keys() - set(plan.expected)):
        lines.append(f"Not planned, for lack of time or memory: {later}.")
    if missing:
        lines.append(f"Not on this machine, and not to be downloaded: {', '.join(missing)}.")
    return lines


def _kind(configuration: Configuration) -> str:
    if configuration.train_layers == 0:
        return "ridge probes" if configuration.needs.solved else "a trained head"
    if configuration.lora_rank:
        return "LoRA"
    return "top layers fine-tuned" if configuration.train_layers else "all layers fine-tuned"
