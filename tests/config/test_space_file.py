import pytest

from idiomsearch.config.duration import parse_duration
from idiomsearch.config.space_file import load_space, parse_overrides
from idiomsearch.errors import InputError

SPACE = """\
parameters:
  head: [span, first_token]
  learning_rate: {low: 1e-5, high: 1e-4, log: true}
  epochs: 2
"""


@pytest.fixture
def write(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "mine.yaml").write_bytes(text.encode(encoding))
        return tmp_path / "mine.yaml"

    return write


@pytest.mark.parametrize(
    ("addition", "message"),
    [
        ("  learing_rate: 1", 'line 5: unknown parameter "learing_rate". Did you mean "learning_'),
        ("  lr: 1", 'line 5: unknown parameter "lr". Did you mean "learning_rate"'),
        ("  warmup_steps: 50", 'Did you mean "warmup". It is a share of the steps'),
        ("  n_trials: 5", 'Did you mean "trials", under "search"'),
        ("  trials: 5", '"trials" is in the wrong place. Move it under "search"'),
        ("num_train_epochs: 5", 'Did you mean "epochs", under "parameters"'),
        ("  dropout: .nan", "line 5: dropout can't be nan: no value may be NaN or infinite"),
        ("  dropout: {low: 0, high: .inf}", "dropout can't be inf: no value may be NaN"),
        ("  dropout: {low: none, high: 1}", "dropout can't be 'none': it should be a number"),
        ("  dropout: [[0.1]]", "dropout: it should be a number, a text, true, false or null"),
        ("  epochs: 3", "line 5: .*epochs"),
        ("  batch_size: [8, 0]", "line 5: batch_size can't be 0"),
        ("  input_form: sentence", "line 5: input_form can't be 'sentence'"),
        ("  warmup: {low: 0.2, high: 0.1}", r"line 5: .*low \(0.2\) must be less"),
        ("  rdrop: {low: 0, high: 1, log: true}", "line 5: .*a log range needs a low above zero"),
        ("  markers: {choices: true, when: {hed: span}}", 'line 5: unknown parameter "hed"'),
        ("  keep_layers: 2\n  train_layers: [1, 3]", "train_layers is 3 but keep_layers is only 2"),
        ("  locality_features: true", "the Entity feature needs a tagger"),
        ("  seed: [1, 2]\nsearch: {seeds: [3]}", "line 6: both the parameter seed and seeds"),
        ("search: {sampler: grid}", "line 5: a grid can't hold a range of real numbers"),
        ("search:\n  gpus: 1", 'line 6: "gpus" is in the wrong place. Move it under "resources"'),
        ("serch: {}", 'line 5: unknown key "serch". Did you mean "search"'),
        ("  markers: [true", "line [56]: "),
        ("  backbone: !!python/name:os.getcwd", "line 5: "),
    ],
)
def test_a_mistake_is_reported_with_its_line(write, addition, message):
    with pytest.raises(InputError, match=f"mine.yaml.*{message}"):
        load_space(write(SPACE + addition))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_a_space_saved_on_windows_reads_the_same(write, encoding):
    assert load_space(write(SPACE.replace("\n", "\r\n"), encoding)) == load_space(write(SPACE))


def test_a_file_past_the_limit_is_refused(write):
    with pytest.raises(InputError, match="over 1 MB"):
        load_space(write(SPACE + "#" * 1_000_000))


def test_a_space_with_too_many_combinations_to_check_is_refused(write):
    counts = list(range(1, 101))
    lines = "".join(f"  {kind}_layers: {counts}\n" for kind in ("keep", "train", "reinit"))
    with pytest.raises(InputError, match="over 100,000 combinations"):
        load_space(write(SPACE + lines))


def test_set_takes_plain_names_and_replaces_a_key_in_variants_too():
    assignments = ["backbone=small", "learning_rate=1e-5", "seeds=[1, 2]", "gpus=0.5"]
    space = load_space("neamer", parse_overrides(assignments))
    for point in space.corners():
        configuration, seeds = space.resolve(point)
        assert (configuration.backbone, configuration.learning_rate) == ("small", 1e-5)
        assert seeds == (1, 2)
    assert space.resources.gpus == 0.5


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("epochs", "write KEY=VALUE"),
        ("epoch=3", 'Did you mean "epochs"'),
        ("lr=1e-5", 'Did you mean "learning_rate"'),
        ("num_train_epochs=3", 'Did you mean "epochs"'),
        ("per-device-train-batch-size=8", 'Did you mean "batch_size"'),
        ("search.trials=8", 'Did you mean "trials"'),
        ("warmup=.nan", "--set warmup: warmup can't be nan: no value may be NaN"),
        ("seeds=0,1,2", "A list needs brackets"),
        ("head=[]", "head: it should be a list of at least one value"),
        ("train_layers=all", "For all layers, write null"),
        ("epochs=many", "--set epochs: epochs can't be 'many'"),
    ],
)
def test_a_mistake_in_set_names_the_option(assignment, message):
    with pytest.raises(InputError, match=message):
        load_space("quick", parse_overrides([assignment]))


@pytest.mark.parametrize("key", ["optimizer", "momentum", "max_steps", "lora_alpha", "colour", "x"])
def test_an_unlike_name_gets_no_guess_and_no_long_list(write, key):
    for arguments in [("quick", {key: 1}), (write(f"{SPACE}  {key}: 1"),)]:
        with pytest.raises(InputError, match=f'"{key}". The manual lists every key, in [^ ]+$'):
            load_space(*arguments)


def test_an_unknown_space_suggests_a_bundled_one():
    with pytest.raises(InputError, match='Did you mean "quick"'):
        load_space("quik")


@pytest.mark.parametrize(("text", "seconds"), [("90s", 90), ("2h", 7200), ("1h30m", 5400)])
def test_durations(text, seconds):
    assert parse_duration(text) == seconds
