"""Tests marked `own_process` run in a pytest of their own, one for each file.

A test that starts or joins Ray needs that, or a subprocess of its own making: Ray leaves threads,
signal handlers and settings behind. If that pytest crashes, even on exit, its last test fails.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

_REPORTS = "IDIOMSEARCH_TEST_REPORTS"  # set in the child: the file that its reports go to


def _is_marked(item):
    return item.get_closest_marker("own_process") is not None


class Plugin:
    def __init__(self, config):
        self.config, self.file = config, os.environ.pop(_REPORTS, None)
        self.reports = {}

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items):
        items.sort(key=_is_marked, reverse=True)  # first, while no other test's fixture is alive

    def pytest_runtest_logreport(self, report):
        if self.file:
            data = self.config.hook.pytest_report_to_serializable(config=self.config, report=report)
            with Path(self.file).open("a") as file:
                print(json.dumps(data), file=file)

    def pytest_runtest_protocol(self, item):
        if self.file or not _is_marked(item):
            return None
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        if item.nodeid not in self.reports:
            self.run([i for i in item.session.items if i.path == item.path and _is_marked(i)])
        for report in self.reports[item.nodeid]:
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    def run(self, items):
        config = self.config
        self.reports |= {item.nodeid: [] for item in items}
        with tempfile.NamedTemporaryFile("r") as file:
            command = [sys.executable, "-m", "pytest", "-m", "", "-p", "no:cacheprovider"]
            child = subprocess.run(
                [*command, *(item.nodeid for item in items)],
                cwd=config.rootpath,
                env=os.environ | {_REPORTS: file.name},
                capture_output=True,
                text=True,
            )
            for data in map(json.loads, file):
                report = config.hook.pytest_report_from_serializable(config=config, data=data)
                if isinstance(report.longrepr, list):  # a skip's place and reason
                    report.longrepr = tuple(report.longrepr)
                self.reports[report.nodeid].append(report)
        crashed = child.returncode not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
        for item in items:
            reports = self.reports[item.nodeid]
            ended = any(report.when == "teardown" for report in reports)
            if not ended or (crashed and item is items[-1]):
                told = f"Its pytest ended with {child.returncode}:\n{child.stdout}{child.stderr}"
                crash = pytest.TestReport(item.nodeid, item.location, {}, "failed", told, "call")
                reports.append(crash)
