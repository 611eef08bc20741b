import os
import re
import signal
import subprocess
import sys
import urllib.request
from datetime import UTC, datetime, timedelta

from reviewpulse import Review
from reviewpulse_stream.demo import SAMPLE
from reviewpulse_stream.demo.replay import moved_to
from tests.integration.broker import free_port, wait_for
from tests.stream.command import write_lines

DEMO = [sys.executable, "-m", "reviewpulse_stream", "demo"]


def test_times_move_up_by_whole_windows_and_a_mistyped_year_stays():
    now = datetime(2030, 6, 1, 12, 20, tzinfo=UTC)
    written = ["2015-01-01T08:50Z", "2015-01-02T09:10Z", "2099-01-01T00:00Z"]
    reviews = [Review(text="", timestamp=datetime.fromisoformat(time)) for time in written]
    moved = moved_to(now, [*reviews, Review(text="")], timedelta(hours=1))
    assert [f"{review.timestamp:%Y-%m-%d %H:%M}" for review in moved] == [
        "2030-05-31 11:50",
        "2030-06-01 12:10",
        "2099-01-01 00:00",
        "2030-06-01 12:20",
    ]


def test_the_sample_tells_its_story_and_no_real_broker_is_touched(tmp_path):
    settings = {"REVIEWPULSE_BROKER": f"127.0.0.1:{free_port()}", "TMPDIR": str(tmp_path)}
    done = subprocess.run(
        [*DEMO, "--once"], env=os.environ | settings, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr
    assert f"published {len(SAMPLE.read_bytes().splitlines())} results" in done.stdout
    alerts = re.findall(r"▲ (safety|shift) · (.+?) · .*firing", done.stdout)
    assert alerts == [("safety", "aurora-phone"), ("shift", "aurora-phone")]
    assert "鼓包" in done.stdout
    assert not [path for path in tmp_path.iterdir() if path.is_dir()]


def test_a_file_with_edits_and_a_bad_line_is_served_until_ctrl_c(tmp_path):
    review = {"product_id": "<b>p</b>", "timestamp": "2015-01-01T00:00Z", "text": "电池很差"}
    records = [review | {"id": 1}, review | {"id": 2}, "oops", {"id": 1, "deleted": True}]
    port, log = free_port(), tmp_path / "log"
    command = [*DEMO, write_lines(tmp_path / "a.jsonl", *records), "--port", str(port)]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(path):
        with direct.open(f"http://127.0.0.1:{port}{path}", timeout=30) as response:
            assert "default-src 'self'" in response.headers["Content-Security-Policy"]
            return response.read().decode()

    # A shell starts background jobs with Ctrl-C ignored, and children inherit that.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with log.open("w") as out, subprocess.Popen(command, stdout=out, stderr=out) as demo:
        signal.signal(signal.SIGINT, previous)
        try:
            wait_for(lambda: "Ctrl-C" in log.read_text() or demo.poll() is not None, 600)
            row = '"product_id":"<b>p</b>","group":"battery","positive":0,"neutral":0,"negative":1'
            assert row in get("/page/products.json")
            assets = re.findall(r'(?:src|href)="([^"#]+)"', get("/"))
            assert assets
            assert all(get(f"/{asset}") for asset in assets)
            demo.send_signal(signal.SIGINT)
            assert demo.wait(60) == 1
        finally:
            demo.kill()
    assert "line 3: malformed JSON" in log.read_text()
    assert "Traceback" not in log.read_text()
