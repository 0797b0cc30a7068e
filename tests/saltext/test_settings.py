"""Which of the minion's configuration and its pillar decides, asked through Salt's own config.get."""

import pytest
import salt.config
import salt.loader

from maasflow.model.errors import BadInput
from maasflow.saltext.settings import connection


@pytest.fixture
def config_get(tmp_path):
    def load(minion=None, pillar=None, grains=None):
        opts = {
            **salt.config.DEFAULT_MINION_OPTS,
            "cachedir": str(tmp_path),
            "extension_modules": str(tmp_path),
            "maasflow": minion,
            "pillar": {"maasflow": pillar},
            "grains": {"maasflow": grains},
            "environment": {"driver": "env"},
        }
        return salt.loader.minion_mods(opts, whitelist=["config"])["config.get"]

    return load


def test_the_configuration_beats_the_pillar(config_get):
    config = config_get(minion={"url": "m", "ca_cert": "m"}, pillar={"url": "p", "ca_cert": "p", "auth_tries": 0})

    assert connection(config) == {"url": "m", "ca_cert": "m", "auth_tries": 0}


def test_the_nearest_form_of_the_key_hides_the_others(config_get):
    config = config_get(minion={"api_key_file": "m"}, pillar={"api_key": "p"})

    assert connection(config) == {"api_key_file": "m"}


def test_an_empty_setting_leaves_the_choice_to_the_next_place(config_get):
    assert connection(config_get(minion={"url": None}, pillar={"url": "p"})) == {"url": "p"}


def test_a_grain_cannot_redirect_the_key(config_get):
    assert connection(config_get(grains={"url": "g"}, pillar={"api_key": "p"})) == {"api_key": "p"}


def test_the_key_may_come_from_sdb(config_get, monkeypatch):
    monkeypatch.setenv("KEY_FOR_MAAS", "a:b:c")

    assert connection(config_get(pillar={"api_key": "sdb://environment/KEY_FOR_MAAS"})) == {"api_key": "a:b:c"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"pillar": {"apikey": "secret"}}, r'"apikey" is not a setting .* pillar\. Did you mean "api_key"\?'),
        ({"pillar": {"api_key": ["secret"]}}, "api_key: write one piece of text"),
        ({"pillar": {"url": [{"secret": 1}]}}, "url: write one address, or a list"),
        ({"pillar": {"insecure": "secret"}}, "insecure: write true or false"),
        ({"minion": "secret"}, "In the minion's configuration, maasflow must be a mapping"),
    ],
)
def test_a_wrong_setting_is_named_but_its_value_is_not(config_get, settings, message):
    with pytest.raises(BadInput, match=message) as raised:
        connection(config_get(**settings))

    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(("typed", "meant"), [("false", False), ("No", False), (0, False), ("yes", True), (True, True)])
def test_insecure_means_what_it_says_also_in_quotes(config_get, typed, meant):
    assert connection(config_get(pillar={"insecure": typed}))["insecure"] is meant


def test_the_url_may_be_a_list_and_the_journal_may_be_moved(config_get):
    settings = {"url": ["http://a.example.com", "http://b.example.com"], "state_dir": "/srv/journal"}

    assert connection(config_get(pillar=settings)) == settings
