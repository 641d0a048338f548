"""The page in headless Chromium: live during a real search, and as a report."""

import ipaddress
import json
import re
import shlex
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import psutil
import pytest
import yaml
from playwright.sync_api import expect

from idiomsearch.experiment.ensembles import read_ensemble
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.report.folder import write_report
from idiomsearch.storage import Location
from tests import tiny
from tests.cluster.helpers import free_ports
from tests.report.helpers import NASTY, NASTY_EXPRESSION, predicted, rows_of
from tests.report.server.browsing import NEEDS_A_BROWSER, PATIENCE_SECONDS, column, opened, visit
from tests.search.helpers import begin, command, wait_until

pytestmark = NEEDS_A_BROWSER


def searching(folder, backbone, trials, *flags, **data):
    rates = {"low": 1e-3, "high": 5e-3, "log": True}
    space = {
        "data": {"path": str(tiny.write_task(folder / "data")), **data},
        "parameters": {"backbone": backbone, "learning_rate": rates, "batch_size": 8, "epochs": 4},
        "search": {"trials": trials, "pruning": False, "sampler": "random"},
        "resources": {"concurrency": 1, "cpus": 1},
    }
    (folder / "space.yaml").write_text(yaml.safe_dump(space))
    words = ["search", folder / "space.yaml", *flags, "--out", folder / "live"]
    begin(folder / "space.yaml", folder / "live")
    return serving(folder, *words)


@contextmanager
def serving(folder, *words):
    """A command that runs until the block ends, and the address that it prints."""
    log, line = folder / "log", [sys.executable, "-m", "idiomsearch", *words]
    with log.open("w") as sink:
        process = psutil.Popen(line, stdout=sink, stderr=subprocess.STDOUT)
    try:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (found := re.search(r"(?m)^(?:Dashboard: )?(http\S+)\n", log.read_text())):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield process, found[1]
    finally:
        with suppress(psutil.NoSuchProcess):
            family = process.children(recursive=True)
            process.send_signal(signal.SIGTERM)
            for straggler in psutil.wait_procs([process, *family], timeout=30)[1]:
                straggler.kill()


def listening(process):
    addresses = set()
    for member in (process, *process.children(recursive=True)):
        with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
            addresses |= {c.laddr.ip for c in member.net_connections() if c.status == "LISTEN"}
    return [ipaddress.ip_address(address.removeprefix("::ffff:")) for address in addresses]


def assert_both_say_how_to_reopen(page, folder):
    command = f"To open it again, run: idiomsearch dashboard {folder / 'live'}"
    expect(page.locator("#closed")).to_be_visible()
    expect(page.locator("#closed")).to_contain_text(command)
    assert command in (folder / "log").read_text()


def test_the_page_shows_the_end_of_a_search_and_its_ensemble(browser, tmp_path, backbone):
    [port] = free_ports(1)
    with (
        searching(tmp_path, backbone, 2, "--port", str(port)) as (process, url),
        opened(browser, url, outlives_its_server=True) as page,
    ):
        assert url == f"http://127.0.0.1:{port}/"
        expect(page.locator("#tiles")).to_contain_text("Running")
        page.evaluate("Object.defineProperty(document, 'hidden', {value: true})")  # as at night
        assert process.wait(PATIENCE_SECONDS) == 0
        record = read_ensemble(ExperimentFolder(tmp_path / "live"))
        expect(page.locator("#tiles")).to_contain_text("Finished")
        expect(page.locator("#tiles")).to_contain_text(f"{record.scores['estimated'].f1:.3f}")
        assert_both_say_how_to_reopen(page, tmp_path)
        visit(page, "Which ensemble?")
        assert column(page, "weights", 1) == [member.name for member in record.members]


def test_the_page_follows_a_running_search_until_it_is_stopped(browser, tmp_path, backbone):
    with (
        searching(tmp_path, backbone, 2000, "--dashboard") as (process, url),
        opened(browser, url, outlives_its_server=True) as page,
    ):
        expect(page.locator("#tiles")).to_contain_text("Running")
        expect(page.get_by_role("link", name="Ray dashboard")).to_be_visible()
        visit(page, "What wins?")
        trials = page.locator("#table-trials")
        trials.get_by_label("Status").select_option("complete")
        expect(trials.locator("tbody tr").nth(1)).to_be_visible()
        for _ in range(2):  # ascending, then descending
            trials.get_by_role("button", name="Trial").click()
        names = column(page, "trials", 1)
        assert names == sorted(names, reverse=True)

        # A new trial comes in on top, without a reload and with the order and filter kept.
        expect(trials.locator("tbody td").first).not_to_have_text(names[0])
        assert column(page, "trials", 1)[0] > names[0]
        assert set(column(page, "trials", 2)) == {"complete"}

        trials.get_by_label("Filter").fill(names[0])
        assert column(page, "trials", 1) == names[:1]
        trials.get_by_role("link", name=names[0]).click()
        page.get_by_role("link", name="its mistakes").last.click()
        expect(page.locator(".sentence").first).to_be_visible()
        expression = page.locator("#table-by_expression_dev tbody button").first
        mwe = expression.text_content()
        expression.click()
        assert set(page.locator(".sentence mark").all_text_contents()) == {mwe}
        addresses = listening(process)
        assert addresses and all(address.is_loopback for address in addresses)

        process.terminate()
        assert process.wait(PATIENCE_SECONDS) == 75
        assert_both_say_how_to_reopen(page, tmp_path)
        expect(page.locator(".sentence").first).to_be_visible()
        visit(page, "How is it going?")
        expect(page.locator("#tiles")).to_contain_text("Interrupted")
        expect(page.locator("main")).not_to_contain_text("Running")


def test_an_open_page_agrees_with_status_through_a_kill_a_resume_and_a_revision(
    browser, tmp_path, backbone
):
    def assert_agrees(state):
        status = json.loads(command("status", tmp_path / "live", "--json"))
        assert status["state"] == state
        expect(page.locator("#connection")).to_contain_text(state.capitalize())
        visit(page, "How is it going?")
        expect(page.locator("#tiles")).to_contain_text(state.capitalize())
        for name, count in status["trials"].items() if state != "running" else ():
            expect(page.locator("#tiles")).to_contain_text(f"{count}\xa0{name}")

    def statuses():
        return [trial.status for trial in ExperimentFolder(tmp_path / "live").trials()]

    [port] = free_ports(1)
    with ExitStack() as stack:
        first = searching(tmp_path, backbone, 2000, "--port", str(port), folds=2)
        process, url = stack.enter_context(first)
        page = stack.enter_context(opened(browser, url, outlives_its_server=True))
        wait_until(lambda: "complete" in statuses() and "running" in statuses(), process)
        assert_agrees("running")

        for member in (process, *process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()
        assert json.loads(command("status", tmp_path / "live", "--json"))["state"] == "interrupted"
        expect(page.locator("main")).to_contain_text("probably interrupted")
        visit(page, "What wins?")
        expect(page.locator("main")).not_to_contain_text("running")
        offered = shlex.split(page.inner_text("main").partition("run: idiomsearch ")[2])
        assert offered[-3:] == ["--dashboard", "--port", str(port)]

        process, _ = stack.enter_context(serving(tmp_path, *offered))
        assert_agrees("running")
        process.terminate()
        assert process.wait(PATIENCE_SECONDS) == 75
        assert_agrees("interrupted")
        expect(page.locator("main")).to_contain_text(f"--dashboard --port {port}")

        proposals = len({trial.proposal for trial in ExperimentFolder(tmp_path / "live").trials()})
        revision = ["--revise", "--set", "head=ridge", "--set", "ridge_penalty=1"]
        revision += ["--trials", str(proposals + 1)]
        process, _ = stack.enter_context(serving(tmp_path, *offered, *revision))
        expect(page.locator("#closed")).to_be_hidden()
        assert process.wait(PATIENCE_SECONDS) == 0
        assert_agrees(json.loads(command("status", tmp_path / "live", "--json"))["state"])
        assert "running" not in statuses()


def test_the_command_serves_a_finished_experiment_to_whoever_has_the_token(
    browser, finished, tmp_path
):
    words = ["dashboard", str(finished.root), "--token", "a-long-enough-token"]
    with serving(tmp_path, *words) as (process, url):
        with pytest.raises(HTTPError, match="401"):
            build_opener(ProxyHandler({})).open(url.partition("?")[0])
        with opened(browser, url) as page:
            expect(page.locator("#tiles")).to_contain_text("10 of 10 proposals")
            assert "token" not in page.url
        addresses = listening(process)
        assert addresses and all(address.is_loopback for address in addresses)
        family = process.children(recursive=True)
        process.terminate()
        assert process.wait(PATIENCE_SECONDS) == 0
        left = psutil.wait_procs(family, timeout=30)[1]
        assert [member for member in left if member.status() != psutil.STATUS_ZOMBIE] == []
    assert (tmp_path / "log").read_text().endswith("Ctrl-C stops the dashboard.\n")


def test_the_report_works_from_a_file_and_sentences_stay_text(
    browser, finished, tmp_path, monkeypatch
):
    monkeypatch.setattr("idiomsearch.report.folder.render_figure", lambda plot: {})
    write_report([str(finished.root)], Location(tmp_path))
    rows = rows_of(finished, "dev")
    members = [member.name for member in read_ensemble(finished).members]
    with opened(browser, (tmp_path / "report.html").as_uri()) as page:
        for tab in page.locator("nav a").all_text_contents():
            visit(page, tab)
            expect(page.locator("main section").first).to_be_visible()
        visit(page, "Paper tables")
        with page.expect_download() as download:
            page.locator("#table-systems").get_by_label("Download LaTeX").click()
        assert download.value.path().read_bytes() == (tmp_path / "tables/systems.tex").read_bytes()
        visit(page, "Where is it wrong?")
        page.get_by_role("button", name="Show all").click()
        page.get_by_role("button", name=NASTY_EXPRESSION).click()
        ours = [row for row in rows if row["mwe"] == NASTY_EXPRESSION]
        shown = page.locator(".sentence p").all_text_contents()
        assert sorted(shown) == sorted(row["target"] for row in ours)
        assert shown[0].startswith(NASTY) and page.evaluate("window.hit") is None
        marked = {text.lower() for text in page.locator(".sentence mark").all_text_contents()}
        assert marked == {ours[0]["expression"]}
        expect(page.locator(".votes").first.locator(".tag")).to_have_count(len(members))

        first, second = sorted(read_ensemble(finished).members, key=lambda m: -m.dev_f1)[:2]
        page.get_by_label("System").select_option(first.name)
        expect(page.locator("main")).to_have_attribute("data-route", re.compile(first.name))
        page.get_by_label("Expression", exact=True).select_option("")
        other = f"{second.name} (complete, F1 {second.dev_f1:.3f} on dev)"
        page.get_by_label("Compare with").select_option(label=other)
        said = [predicted(finished, member.name, "dev") for member in (first, second)]
        gains = sum(a == row["label"] != b for row, a, b in zip(rows, *said, strict=True))
        expect(page.locator("#sentences")).to_contain_text(f"alone is right on {gains} rows")
