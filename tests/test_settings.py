import os
import re
from dataclasses import fields, replace
from pathlib import Path

import pytest

from config.settings import Settings, SettingsError, load_settings

ROOT = Path(__file__).parent.parent
EXAMPLE = ROOT / "config/plates.example.toml"
NAMES = sorted(setting.name for setting in fields(Settings))
ROWS = re.findall(r"^\| `(\w+)` \| (.+?) \| (.+) \|$", (ROOT / "docs/settings.md").read_text(), re.M)


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("PLATES_")]:
        monkeypatch.delenv(name)


def load(text, **options):
    Path("plates.toml").write_text(text)
    return load_settings(Path("plates.toml"), **options)


def test_the_reference_has_every_setting_with_its_default():
    assert sorted(name for name, _, _ in ROWS) == NAMES
    for name, default, _ in ROWS:
        if (value := getattr(Settings(), name)) is not None and name != "workers":
            assert default.lower() == f"`{value}`".lower(), name


def test_the_documented_ranges_are_the_enforced_ones():
    ranges = [(name, found) for name, _, text in ROWS if (found := re.search(r"(\d+) to (\d+)", text))]
    assert len(ranges) >= 8
    for name, found in ranges:
        lowest, highest = map(int, found.groups())
        for value in (lowest, highest):
            assert getattr(load_settings(**{name: value}), name) == value
        for value in (lowest - 1, highest + 1):
            with pytest.raises(SettingsError, match=name):
                load_settings(**{name: value})


def test_the_example_has_every_setting_and_changes_none():
    assert sorted(re.findall(r"^(?:# )?(\w+) = ", EXAMPLE.read_text(), re.M)) == NAMES
    assert load(EXAMPLE.read_text()) == replace(Settings(), data=Path("plates-data").resolve())


def test_every_setting_survives_the_way_to_a_child_process(monkeypatch):
    text = re.sub(r"^# (?=\w+ = )", "", EXAMPLE.read_text(), flags=re.M).replace('""', '"s3cret"')
    settings = load(text, redis_replica_reads=True)
    assert len(settings.as_environment()) == len(NAMES)
    for name, value in settings.as_environment().items():
        monkeypatch.setenv(name, value)
    assert load_settings() == settings


def test_options_win_over_variables_and_variables_over_the_file(monkeypatch):
    for name, value in {"PLATES_PORT": "2", "PLATES_WORKERS": "2", "PLATES_SHARDS": ""}.items():
        monkeypatch.setenv(name, value)
    settings = load("port = 1\nworkers = 1\nshards = 1", port=3, workers=None)
    assert (settings.port, settings.workers, settings.shards) == (3, 2, 1)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("prot = 1", "prot"),
        ('port = "high"', "port"),
        ("port = ", "plates.toml"),
        ('admin_key = " "', "admin_key"),
        ('redis_prefix = "{a}"', "redis_prefix"),
        ('redis_replica_reads = "maybe"', "redis_replica_reads"),
        ('log_level = "loud"', "log_level"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(text, named):
    with pytest.raises(SettingsError, match=named):
        load(text)


def test_a_missing_file_and_a_bad_variable_are_refused(monkeypatch):
    with pytest.raises(SettingsError, match=r"absent\.toml"):
        load_settings(Path("absent.toml"))
    monkeypatch.setenv("PLATES_WORKERS", "many")
    with pytest.raises(SettingsError, match="workers"):
        load_settings()


def test_printing_the_settings_shows_no_secret():
    secrets = dict.fromkeys(("admin_key", "redis_url", "database_url", "kafka_sasl_password"), "s3cret")
    assert "s3cret" not in repr(load_settings(**secrets))


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("0.0.0.0", "http://127.0.0.1:8080"),
        ("::", "http://[::1]:8080"),
        ("10.0.0.0", "http://10.0.0.0:8080"),
    ],
)
def test_only_a_wildcard_host_is_reached_over_loopback(host, url):
    assert Settings(host=host).url == url
