import io
from datetime import UTC, datetime

from rich.console import Console

from reviewpulse.records.alert import Affected, Alert, Quote
from reviewpulse_stream.cli.summary import show_alerts

THEN = datetime(2027, 1, 1, tzinfo=UTC)


def alert(alert_id, kind, product_id, **more):
    fields = {"category": "phone", "group": "battery", "timestamp": THEN, "since": THEN} | more
    return Alert(id=alert_id, kind=kind, product_id=product_id, **fields)


def test_each_problem_is_told_once_and_its_text_stays_text():
    quote = Quote("r1", "a", THEN, "[bold]\x1b[2J冒烟", (10, 12))
    events = [
        alert("danger", "safety", "a", quotes=[quote]),
        alert("danger", "safety", "a", state="resolved", reason="quiet"),
        alert("replaced", "shift", "c"),
        alert("replaced", "shift", "c", state="resolved", reason="superseded"),
        alert("first", "shift", "a"),
        alert(
            "incident",
            "shift",
            None,
            product_count=1,
            products=[Affected("a", THEN)],
            absorbed=["first"],
        ),
        alert("later", "shift", "b", incident="incident"),
    ]
    show_alerts(Console(file=(out := io.StringIO()), width=120), events)
    incident, danger = (line for line in out.getvalue().splitlines() if line.startswith("▲"))
    assert ("2 products in category phone" in incident, "firing" in incident) == (True, True)
    assert ("safety · a" in danger, "resolved" in danger) == (True, True)
    assert "[bold] [2J冒烟" in out.getvalue()
