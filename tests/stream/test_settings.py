from pathlib import Path

import msgspec
import pytest

from reviewpulse import ReviewPulseError
from reviewpulse_stream.settings import Settings, load_settings


@pytest.fixture
def config(tmp_path):
    def write(text):
        path = tmp_path / "reviewpulse.toml"
        path.write_text(text)
        return path

    return write


def test_options_come_before_variables_and_variables_before_the_file(config, monkeypatch):
    path = config('port = 1\nretention_days = 1\ntext_field = "a.b"\nmodel = "bundle"')
    monkeypatch.setenv("REVIEWPULSE_PORT", "2")
    monkeypatch.setenv("REVIEWPULSE_RETENTION_DAYS", "2")
    monkeypatch.setenv("REVIEWPULSE_TLS", "true")
    settings = load_settings(path, port=3, retention_days=None)
    assert (settings.port, settings.retention_days, settings.text_field) == (3, 2, "a.b")
    assert (settings.tls, settings.model) == (True, Path("bundle"))


def test_a_variable_can_name_the_file(config, monkeypatch):
    monkeypatch.setenv("REVIEWPULSE_CONFIG", str(config("port = 1")))
    assert load_settings().port == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('brokr = "a:1"', "brokr is not a setting; did you mean broker?"),
        ("[kafka]\nport = 1", "kafka is not a setting"),
        ("window_minutes = 0", "window_minutes: Expected `int` >= 1"),
        ('pipeline = "a/b"', "pipeline: Expected `str` matching"),
        ('timezone = "Mars"', "timezone"),
        ("port =", "not valid TOML"),
    ],
)
def test_a_bad_file_is_refused_by_name(config, text, message):
    with pytest.raises(ReviewPulseError) as caught:
        load_settings(config(text))
    assert message in str(caught.value)


def test_an_unknown_variable_is_an_error_unless_kubernetes_set_it(monkeypatch):
    monkeypatch.setenv("REVIEWPULSE_PORT", "tcp://10.0.0.1:6066")
    monkeypatch.setenv("REVIEWPULSE_PORT_6066_TCP_ADDR", "10.0.0.1")
    monkeypatch.setenv("REVIEWPULSE_WORKER_SERVICE_HOST", "10.0.0.1")
    assert load_settings().port == 6066
    monkeypatch.setenv("REVIEWPULSE_BROKERS", "a:1")
    with pytest.raises(ReviewPulseError, match="REVIEWPULSE_BROKERS is not a setting"):
        load_settings()


def test_secrets_stay_out_of_text():
    names = ("sasl_password", "tls_key_password", "schema_registry_url")
    settings = load_settings(**dict.fromkeys(names, "hunter2"))
    assert "hunter2" not in f"{settings!r} {settings.sasl_password}"
    assert settings.sasl_password.reveal() == "hunter2"


def test_every_setting_is_documented():
    page = (Path(__file__).parents[2] / "docs" / "settings.md").read_text()
    assert [f.name for f in msgspec.structs.fields(Settings) if f"`{f.name}`" not in page] == []
