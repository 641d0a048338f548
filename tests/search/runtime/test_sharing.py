"""Several trials on a card. `tests/search/ray/test_shared_cards.py` has Ray's part in it."""

import io
from types import SimpleNamespace

import pytest
import torch

from idiomsearch.config.resources import ResourceSettings
from idiomsearch.search.options import RunOptions
from idiomsearch.search.runtime.driver import Driver
from idiomsearch.search.runtime.progress import Progress
from idiomsearch.search.runtime.request import Node, Request, Workload
from idiomsearch.search.runtime.trial_loop import run_trials
from idiomsearch.search.runtime.worker import failure, train_job
from tests.search.helpers import make_driver, write_space
from tests.search.pretend_training import on_a_card
from tests.training import pretend_card

GB = 10**9
ROOMY = Node(16, 1, 200 * GB)


@pytest.mark.parametrize(
    ("settings", "nodes", "trials", "most"),
    [
        ({}, [ROOMY], 100, 8),
        ({}, [Node(2, 1, 200 * GB)], 100, 2),
        ({}, [Node(16, 2, 65 * GB)], 100, 3),
        ({}, [Node(0, 0), ROOMY, Node(4, 1, 200 * GB)], 100, 4),
        ({}, [Node(16, 1)], 100, 1),  # its memory is unknown
        ({}, [Node(64, 4, 900 * GB)], 4, 1),  # or three cards would stand idle
        ({}, [Node(64, 4, 900 * GB)], 6, 2),
        ({"concurrency": 3}, [ROOMY], 100, 3),
        ({"concurrency": 1}, [ROOMY], 100, 1),  # as inline
        ({"cpus": 8}, [ROOMY], 100, 2),
        ({"workers": 2}, [ROOMY, ROOMY], 100, 1),
        *[({"gpus": gpus}, [ROOMY], 100, 1) for gpus in (0, 0.5, 1)],
        ({}, [Node(16, 0, 200 * GB)], 100, 1),
    ],
)
def test_cores_memory_trials_and_the_user_bound_the_sharing(settings, nodes, trials, most):
    request = Request.settle(ResourceSettings(**settings), nodes, Workload(trials, 10 * GB))
    assert request.most_on_a_card == most


@pytest.mark.parametrize("trials", range(1, 9))
def test_a_divided_card_holds_just_so_many(trials):
    assert Request(1, 1, 1).divided(trials).fits([ROOMY]) == trials


@pytest.fixture
def search(tmp_path, backbone, task):
    """Runs trials with these needs, the oldest ending first. Gives attempts' shares, and trials."""

    def run(needs, cards=1, **settings):
        seeds = {"seed": list(range(len(needs)))}
        file = write_space(tmp_path, backbone, task, seeds, search={"pruning": False, "retries": 0})
        made = make_driver(file, tmp_path / "out", trials=len(needs))
        nodes, shares = [Node(16, cards, 200 * GB)], []
        request = Request.settle(ResourceSettings(**settings), nodes, Workload(100, GB))
        progress = Progress(io.StringIO())
        driver = Driver(made.experiment, made.manifest, made.planner, request, progress)

        def train(turn):
            running = turn([])
            while running:
                assert sum(job.gpu_share for job in running) <= cards
                job = running.pop(0)
                shares.append(job.gpu_share)
                *_, outcome = on_a_card(job, needs[job.trial.proposal])
                running += turn([(job.trial.trial_id, outcome), (job.trial.trial_id, None)])

        def capacity(on_a_card):
            return request.divided(on_a_card).fits(nodes)

        executor = SimpleNamespace(train=train, capacity=capacity, end_worker=None)
        run_trials(driver, executor, SimpleNamespace(check=lambda: None, token="a"), RunOptions())
        return shares, [(trial.status, trial.attempts) for trial in driver.experiment.trials()]

    return run


@pytest.mark.parametrize("cards", [1, 2])
def test_the_first_trial_on_each_card_is_alone_and_shows_how_many_fit(cards, search):
    shares, _ = search([0.22] * 12, cards)
    assert shares == [1] * cards + [0.25] * (12 - cards)


def test_a_larger_trial_runs_again_with_more_memory_and_uses_up_no_retry(search):
    shares, trials = search([0.22, 0.6, 0.22])
    assert shares == [1, 0.25, 0.25, 0.5, 1]
    assert trials == [("complete", 1), ("complete", 3), ("complete", 1)]


def test_trials_that_run_out_together_halve_their_number_once(search):
    assert search([0.22, 0.4, 0.4])[0] == [1, 0.25, 0.25, 0.5, 0.5]


def test_a_trial_that_does_not_fit_a_whole_card_fails(search):
    assert search([0.4, 1.5]) == ([1, 0.5, 1], [("complete", 1), ("failed", 2)])


def test_a_share_that_the_user_set_is_kept(search):
    assert search([0.1, 0.6], gpus=0.5) == ([0.5, 0.5], [("complete", 1), ("failed", 1)])


def test_a_worker_reports_what_it_needed_or_that_it_ran_out(tmp_path, backbone, task, monkeypatch):
    def full(*arguments, **keywords):
        raise torch.OutOfMemoryError

    file = write_space(tmp_path, backbone, task, {"epochs": 2, "batch_size": 64})
    job = make_driver(file, tmp_path / "out").launch()
    assert next(train_job(job)).card_share is None
    with pretend_card.install(monkeypatch):
        assert next(train_job(job)).card_share == pytest.approx((1.2 * 3.5 + 0.6) / 16)
        monkeypatch.setattr(torch, "zeros_like", full)
        with pytest.raises(Exception) as raised:
            next(train_job(job))
    assert failure(raised.value).out_of_memory


@pytest.mark.parametrize(
    ("message", "is_memory"),
    [
        ("CUDA error: out of memory", True),
        ("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`", True),
        ("CUDA error: an illegal memory access was encountered", False),
    ],
)
def test_cudas_own_lack_of_memory_counts_too(message, is_memory):
    assert failure(RuntimeError(message)).out_of_memory == is_memory
