"""Experiments made up without training. The sentences are nonsense and the scores are noise."""

import itertools

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from idiomsearch.config.configuration import FEATURES
from idiomsearch.config.data import DataSettings
from idiomsearch.config.space import SearchSpace
from idiomsearch.data.examples import EXAMPLE_SCHEMA, checksums
from idiomsearch.data.splits.roles import give_roles
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.manifest import Manifest, Run
from idiomsearch.experiment.records import (
    PREDICTION_SCHEMA,
    Checkpoint,
    Evaluation,
    Outcome,
    Trial,
    counted,
    scored,
)

STATUSES = ("complete", "complete", "collapsed", "complete", "pruned", "complete", "failed")
"""How the proposals end, in turn. "running" and "unstable" (all reseeds collapse) work too."""

_FRAMES = {
    "EN": ("Nobody expected the {} to matter.", "It was a {}, as the baker said."),
    "PT": ("Ninguém esperava que o {} importasse.", "Foi um {}, como disse a padeira."),
    "GL": ("Ninguén agardaba que o {} importase.", "Foi un {}, como dixo a panadeira."),
}
_WORDS = ["".join(p) for p in itertools.product(("bl", "dr", "m", "s", "t"), "aeiou", "lnrs")]
_STEPS_PER_EPOCH = 30


def make_examples(
    *,
    expressions=20,
    rows_per_expression=8,
    languages=("EN", "PT"),
    holdout=0,
    unlabelled=("test",),
    one_shot=False,
    folds=None,
    hold_out_dev=False,
    data_seed=0,
):
    """`expressions` in each split but the hold-out. IDs repeat; unlabelled splits add Galician."""
    rng = np.random.default_rng(data_seed)
    names = (f"{a} {b}" for a, b in itertools.product(_WORDS, _WORDS))
    sizes = {"train": expressions, "dev": expressions, "holdout": holdout}
    rows, shots = [], []
    for split, size in (sizes | dict.fromkeys(unlabelled, expressions)).items():
        spoken = (*languages, "GL") if split in unlabelled else languages
        for number in range(size):
            mwe, language, literal = next(names), spoken[number % len(spoken)], rng.beta(0.7, 0.7)
            for row in range(rows_per_expression):
                example = _example(rng, split, mwe, language, literal)
                example["id"] = str(number * rows_per_expression + row)
                example["fold"] = number % folds if folds and split == "dev" else None
                rows.append(example | ({"label": None} if split in unlabelled else {}))
            for _ in range(2 if one_shot and split != "train" else 0):
                shot = {"id": f"shot{len(shots)}", "one_shot": True}
                shots.append(_example(rng, "train", mwe, language, literal) | shot)
                shots[-1]["target"] += " Or so they say."
    give_roles(shots + rows, DataSettings(folds=folds, hold_out_dev=hold_out_dev))
    return pa.Table.from_pylist(shots + rows, EXAMPLE_SCHEMA)


def make_experiment(
    path,
    *,
    proposals=12,
    statuses=STATUSES,
    seeds=(0,),
    skill=1.2,
    seed=0,
    weights=False,
    **data,
):
    """Write an experiment, without an ensemble, and return it. `data` goes to `make_examples`.

    Experiments with the same `data` have the same checksums. `seed` varies the trials, `skill=0`
    makes them pure noise, and `weights` writes a file of zeros for each complete trial.
    """
    rng, examples, folds = np.random.default_rng(seed), make_examples(**data), data.get("folds")
    space = SearchSpace.model_validate(
        {
            "description": "Synthetic.",
            "parameters": {
                "head": ["span", "first_token"],
                "input_form": ["plain", "expression", "context"],
                "learning_rate": {"low": 1e-5, "high": 1e-3, "log": True},
                "epochs": 2,
            },
            "data": {
                "setting": "one_shot" if data.get("one_shot") else "zero_shot",
                "folds": folds,
                "hold_out_dev": data.get("hold_out_dev", False),
            },
            "search": {"trials": proposals, "seeds": seeds},
        }
    )
    experiment = ExperimentFolder(path)
    experiment.write_examples(examples)
    run = Run(started_at=1.7e9, executor="warm", concurrency=1, versions={}, hardware={"cpus": 2})
    experiment.write_manifest(
        Manifest(space=space, proposals=proposals, checksums=checksums(examples), runs=(run,))
    )
    trainer, trials = _Trainer(examples, rng, data.get("data_seed", 0)), []
    for proposal, ending in zip(range(proposals), itertools.cycle(statuses)):
        point = {
            "head": str(rng.choice(["span", "first_token"])),
            "input_form": str(rng.choice(["plain", "expression", "context"])),
            "learning_rate": float(10 ** rng.uniform(-5, -3)),
        }
        fit = 1 - 0.25 * abs(np.log10(point["learning_rate"]) + 4) - 0.2 * (point["head"] != "span")
        chain = {
            "collapsed": ["collapsed", "complete"],
            "unstable": ["collapsed"] * (1 + len(space.search.reserve_seeds)),
        }.get(ending, [ending])
        plans = list(itertools.product(seeds, range(folds) if folds else [None]))
        for number, (planned, fold) in enumerate(plans if "complete" in chain else plans[:1]):
            tried = chain if number == 0 else ["complete"]
            for turn, status in enumerate(tried):
                start = 1.7e9 + 70 * len(trials)
                trial = Trial(
                    trial_id=f"t{len(trials):04d}",
                    proposal=proposal,
                    point=point,
                    configuration=space.resolve(point)[0],
                    seed=space.search.reserve_seeds[turn - 1] if turn else planned,
                    planned_seed=planned,
                    fold=fold,
                    reseed_of=trials[-1].trial_id if turn else None,
                    attempt="a1",
                    attempts=1,
                    started_at=start,
                    ended_at=None if status == "running" else start + 65,
                )
                trials.append(trainer.run(experiment, trial, status, skill * fit, weights))
    experiment.write_trial_table(trials)
    return experiment


def _example(rng, split, mwe, language, literal):
    label = int(rng.random() < literal)
    capitalised = bool(rng.random() < (0.3 if label else 0.02))
    frame = _FRAMES.get(language, _FRAMES["EN"])[rng.integers(2)]
    start = frame.index("{}")
    return dict.fromkeys(FEATURES, False) | {
        "split": split,
        "corpus": "",
        "weight": 1.0,
        "language": language,
        "mwe": mwe,
        "expression": mwe,
        "previous": "The day began slowly.",
        "target": frame.format(mwe.title() if capitalised else mwe),
        "next": "Then it rained.",
        "label": label,
        "spans": [[start, start + len(mwe)]],
        "one_shot": False,
        "capitalised": capitalised,
        "entity": capitalised,
        "the": frame[:start].endswith((" the ", " o ")),
        "be_a": frame[:start].endswith((" a ", " um ", " un ")),
    }


class _Trainer:
    """Errors are partly shared by all trials, and partly by the rows of an expression."""

    def __init__(self, examples, rng, data_seed):
        self.rows, self.rng = examples.filter(pc.field("split") != "train"), rng
        self.dev = self.rows["role"].to_numpy() == "select"
        self.folds = self.rows["fold"].fill_null(-1).to_numpy()
        self.groups = np.unique(self.rows["expression"].to_numpy(), return_inverse=True)[1]
        shared = np.random.default_rng(data_seed + 1)
        gold = self.rows["label"].fill_null(-1).to_numpy()
        self.gold = np.where(gold < 0, shared.integers(2, size=len(gold)), gold)
        self.signal = 1 - 2 * self.gold + self._noise(shared)

    def _noise(self, rng):
        by_expression = rng.normal(size=self.groups.max() + 1)[self.groups]
        return 0.5 * by_expression + 0.8 * rng.normal(size=len(self.groups))

    def run(self, experiment, trial, status, skill, weights):
        outcome = Outcome(status="failed", reason="RuntimeError: an invented failure", seconds=3)
        if status != "failed":
            outcome = self._train(experiment, trial, status, skill)
        trial = trial.model_copy(update={"outcome": outcome})
        if weights and status == "complete":
            file = experiment.weights_file(trial, outcome.checkpoints["*"].step)
            file.write_bytes(bytes(outcome.weights_bytes))
        experiment.write_trial(trial)
        return trial

    def _train(self, experiment, trial, status, skill):
        dev = self.dev & (self.folds == (-1 if trial.fold is None else trial.fold))
        noise, curve, states = self._noise(self.rng), [], []
        for n in range(1, 7 if status == "complete" else 4):
            logit = skill * (1 - 0.5**n) * (0.6 if status == "pruned" else 1.5) * self.signal
            logit = logit + noise + 0.2 * self.rng.normal(size=len(noise))
            if status == "collapsed":
                logit = np.full(len(noise), 0.1)
            states.append((1 / (1 + np.exp(-logit))).astype(np.float32))
            labels = (states[-1] < 0.5)[dev]
            evaluation = Evaluation(
                step=n * _STEPS_PER_EPOCH // 3,
                epoch=n / 3,
                seconds=10.0 * n,
                loss=0.69 if status == "collapsed" else 0.2 + 0.5 * 0.7**n,
                **scored(counted(self.rows.filter(dev), labels), None).model_dump(),
                one_class=bool(labels.all() or not labels.any()),
            )
            curve.append(evaluation)
        if status == "running":
            return Outcome(curve=curve, seconds=curve[-1].seconds)
        best, probabilities = max(zip(curve, states, strict=True), key=lambda s: s[0].dev_f1)
        kept = dev | (~self.dev & (status == "complete"))
        count, keys = int(kept.sum()), self.rows.select(["split", "id"]).filter(kept)
        columns = [pa.repeat(trial.trial_id, count), np.full(count, best.step), *keys.columns]
        columns += [probabilities[kept], (probabilities[kept] < 0.5).astype(np.int8)]
        table = pa.table(columns, names=PREDICTION_SCHEMA.names).cast(PREDICTION_SCHEMA)
        experiment.predictions_file(trial.trial_id).write_table(table)
        reasons = {"collapsed": "it predicts one class", "pruned": "it lagged at epoch 1"}
        return Outcome(
            status=status,
            reason=reasons.get(status, ""),
            curve=curve,
            checkpoints={"*": Checkpoint(step=best.step, epoch=best.epoch)},
            dev_f1=best.dev_f1,
            counts=counted(self.rows.filter(dev), (probabilities < 0.5)[dev]),
            f1_by_language=best.f1_by_language,
            seconds=curve[-1].seconds + 5,
            model_seconds=curve[-1].seconds * 0.9,
            weights_bytes=1000 if status == "complete" else 0,
            precision="fp32",
            device="cpu",
            node="localhost",
        )
