from tests.integration.broker import free_port
from tests.receivers import Webhook
from tests.stream.command import write_lines


def test_it_shows_how_each_record_is_read(command, tmp_path):
    path = write_lines(tmp_path / "a.csv", "买家,评论内容,时间", "甲,打13812345678,0", "乙,好,昨天")
    done = command("check", path)
    assert done.status == 1
    assert "打***********  (from 评论内容)" in done.out
    assert "not used   买家" in done.out
    assert f"FAIL {path}, line 3: timestamp: '昨天' counts from a day that is not known" in done.out
    assert command("check", path, "--field", "timestamp=").status == 0


def test_an_unreachable_broker_fails_and_secrets_stay_hidden(command, monkeypatch):
    monkeypatch.setenv("REVIEWPULSE_SASL_USERNAME", "me")
    monkeypatch.setenv("REVIEWPULSE_SASL_PASSWORD", "hunter2")
    done = command("check", "--broker", f"127.0.0.1:{free_port()}")
    assert (done.status, "FAIL broker: cannot reach Kafka" in done.out) == (1, True)
    assert "hunter2" not in done.out + done.err


def test_send_to_an_unreachable_broker_is_one_line(command, tmp_path):
    path = write_lines(tmp_path / "a.txt", "a")
    done = command("send", path, "--broker", f"127.0.0.1:{free_port()}")
    assert (done.status, done.err.count("\n"), "cannot reach Kafka" in done.err) == (1, 1, True)


def test_a_test_message_is_sent_only_when_asked_for_and_no_url_is_shown(command, monkeypatch):
    with Webhook() as working, Webhook(lambda _: 403) as revoked:
        monkeypatch.setenv("REVIEWPULSE_NOTIFY", f"{working.url} {revoked.url}")
        assert command("check").status == 0 and not working.attempts
        outcome = command("check", "--notify")
    assert working.texts == ["Alerts will arrive here.\nhttp://127.0.0.1:6066/"]
    assert outcome.status == 1 and "ok   notify json-1" in outcome.out
    assert "FAIL notify json-2" in outcome.out and "403" in outcome.out
    assert "s3cr3t" not in outcome.out + outcome.err
