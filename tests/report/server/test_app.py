import asyncio
import threading
from pathlib import Path

import pytest
from starlette.testclient import TestClient

from idiomsearch.errors import InputError
from idiomsearch.experiment.ensembles import read_ensemble
from idiomsearch.experiment.folder import write_json
from idiomsearch.experiment.lease import Lease
from idiomsearch.experiment.progress import PULSES, Pulse, Stage
from idiomsearch.report.results import Options
from idiomsearch.report.server.access import given_token
from idiomsearch.report.server.app import DashboardApp
from idiomsearch.report.views import TABS, VIEWS
from tests.report.helpers import NASTY, Parsed, predicted, rewrite, with_ensemble
from tests.synthetic import make_experiment

TOKEN = "a-long-enough-token"


def client(folder, host="localhost:8270", **options):
    """In this process: no socket is opened, whatever the host."""
    return TestClient(DashboardApp([str(folder)], **options), base_url=f"http://{host}")


def test_the_page_names_no_outside_address_but_the_link_to_rays_dashboard(finished):
    page = Parsed(client(finished.root, ray_dashboard="http://127.0.0.1:8265").get("/").text)
    addresses = [value for name, value in page.attributes if name in ("href", "src")]
    assert [a for a in addresses if not a.startswith(("#", "data:"))] == ["http://127.0.0.1:8265"]


def test_users_text_makes_no_tags_in_any_view_and_nothing_is_written(finished):
    def files():
        return {file: file.stat().st_mtime_ns for file in Path(str(finished.root)).rglob("*")}

    before, browser = files(), client(finished.root)
    pages = {name: Parsed(browser.get("/view", params={"view": name}).text) for name in VIEWS}
    assert not {"script", "b"} & {tag for page in pages.values() for tag in page.tags}
    assert NASTY in pages["progress"].text
    assert NASTY in pages["tables"].text
    assert files() == before


def test_views_follow_the_folder_and_an_unchanged_one_is_not_sent_again(tmp_path):
    browser = client(tmp_path / "later")
    assert "no experiment here" in browser.get("/view").text
    experiment = make_experiment(tmp_path / "later", proposals=2, statuses=["complete", "running"])
    first = browser.get("/view?view=leaderboard")
    unchanged = {"If-None-Match": first.headers["etag"]}
    assert browser.get("/view?view=leaderboard", headers=unchanged).status_code == 304

    assert "There is no ensemble." in browser.get("/view?view=ensemble").text
    assert "100.0%" in browser.get("/view?view=stability").text
    rewrite(experiment, experiment.trials()[1], status="failed")
    assert "tag failed" in browser.get("/view?view=leaderboard", headers=unchanged).text
    with_ensemble(experiment)
    assert "Members and weights" in browser.get("/view?view=ensemble").text


def test_a_long_stage_shows_its_progress_before_any_trial_exists(tmp_path):
    experiment, browser = make_experiment(tmp_path, proposals=3, statuses=[]), client(tmp_path)
    with Lease(experiment.root):
        for share in (0.25, 0.5):
            stage = Stage(name="tagging", share=share, seconds_left=600)
            write_json(experiment.root / PULSES / "0.json", Pulse(stage=stage))
            page = Parsed(browser.get("/view").text)
            assert str(stage) in page.text and ("value", str(share)) in page.attributes
    assert "tagging" not in browser.get("/view").text


def test_closing_waits_until_each_open_page_has_the_last_views(finished):
    app = DashboardApp([str(finished.root)], options=Options(search_flags=" --dashboard"))
    browser = TestClient(app, base_url="http://localhost")
    assert browser.get("/end?page=a").status_code == 204
    closing = threading.Thread(target=lambda: asyncio.run(app.close()))
    closing.start()
    closing.join(0.3)
    assert closing.is_alive()
    last = browser.get("/end?page=a&view=trial&trial=t0003").json()
    assert {route["view"] for route, _ in last["views"]} == {*VIEWS, *TABS}
    closing.join(5)
    assert not closing.is_alive()


def test_the_data_has_each_members_vote(finished):
    data = client(finished.root).get("/data?split=dev&system=ensemble:default").json()
    votes = {name: [int(percent < 50) for percent in each] for name, each in data["members"]}
    members = read_ensemble(finished).members
    assert votes == {member.name: predicted(finished, member.name, "dev") for member in members}


@pytest.mark.parametrize(
    "query",
    [
        "view?view=<b>",
        "view?experiment=other",
        "view?view=trial&trial=t9999",
        "view?view=mistakes&split=train",
        "data?system=../trials",
        "data?system=ensemble:missing",
    ],
)
def test_what_is_not_there_gets_a_message(finished, query):
    response = client(finished.root).get(f"/{query}")
    assert response.status_code == 404
    assert "There is no" in response.text
    assert Parsed(response.text).tags == ["p"]


def test_a_damaged_record_is_named_on_the_page(tmp_path):
    make_experiment(tmp_path, proposals=1)
    (tmp_path / "records" / "t0000.json").write_text("{")
    assert "the record of trial t0000 is damaged" in client(tmp_path).get("/view").text


def test_it_is_read_only(finished):
    assert client(finished.root).post("/view").status_code == 405


def test_without_a_token_it_answers_to_loopback_names_only(finished):
    browser = client(finished.root)
    hosts = ["localhost", "127.0.0.1:8270", "[::1]:8270", "dashboard.test:8270"]
    statuses = [browser.get("/", headers={"Host": host}).status_code for host in hosts]
    assert statuses == [200, 200, 200, 403]


def test_with_a_token_nothing_is_shown_until_it_is_given(finished):
    browser = client(finished.root, host="dashboard.test", token=TOKEN)
    for path in ("/", "/view", "/data", "/?token=wrong", "/?token=é"):
        assert browser.get(path).status_code == 401
    assert browser.get("/data", headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 200
    landed = browser.get(f"/?token={TOKEN}")
    assert (landed.status_code, str(landed.url)) == (200, "http://dashboard.test/")
    assert browser.get("/view").status_code == 200


@pytest.mark.parametrize("token", ["", "short", "long enough; but spaced"])
def test_a_token_that_protects_nothing_is_refused(token):
    with pytest.raises(InputError, match="12 to 200"):
        given_token(token)


def test_it_works_under_a_prefix_as_beside_other_serve_apps(finished):
    app = DashboardApp([str(finished.root)])
    browser = TestClient(app, base_url="http://localhost", root_path="/idiomsearch-1")
    assert browser.get("/idiomsearch-1").url.path == "/idiomsearch-1/"
    assert "Best score against compute" in browser.get("/idiomsearch-1/view").text
