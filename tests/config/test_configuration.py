import pytest

from idiomsearch.config.configuration import Configuration
from idiomsearch.config.space_file import load_space
from idiomsearch.errors import InputError


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ({}, {"locality_features": False}, True),
        ({"head": "neamer"}, {"head": "first_token", "locality_features": True}, True),
        ({"head": "neamer", "locality_features": False}, {"head": "first_token"}, True),
        ({"evaluation_steps": 5}, {"evaluation_steps": 5, "evaluations_per_epoch": 9}, True),
        ({"head": "neamer"}, {"head": "first_token"}, False),
        ({"head": "neamer"}, {"head": "neamer", "feature_the": False}, False),
        ({}, {"evaluations_per_epoch": 9}, False),
    ],
)
def test_configurations_share_an_id_if_they_train_the_same_model(first, second, same):
    assert (Configuration(**first).config_id == Configuration(**second).config_id) == same


def test_a_rule_that_the_setting_forbids_is_refused_before_any_training():
    with pytest.raises(InputError, match="--set rules: The one_shot rule"):
        load_space("quick", {"rules": "one_shot"})


@pytest.mark.parametrize(
    ("head", "released"),
    [
        ("span", "c807fc120b"),
        ("neamer", "ce2f0dc5c3"),
        ("span_prediction", "cccb234ec8"),
        ("exemplar", "c38a718a3b"),
    ],
)
def test_ids_are_those_of_the_first_release(head, released):
    """If a new parameter or feature fails this, give it a default that changes no model."""
    assert Configuration(head=head, locality_features=True).config_id == released
