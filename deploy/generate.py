"""Writes the chart's generated files: `python -m deploy.generate`."""

import json
import re
from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from deploy import values_schema
from deploy.dashboards import customers, health

CHART = Path(__file__).resolve().parents[1] / "helm" / "reviewpulse"


def alert_names() -> list[str]:
    rules = "".join(path.read_text() for path in sorted(CHART.glob("rules/*.yaml")))
    return re.findall(r"- alert: (\w+)", rules)


def generated() -> dict[Path, str]:
    contents: dict[str, object] = {"values.schema.json": values_schema.build(alert_names())}
    for name, builder in (("customers", customers.build()), ("health", health.build())):
        dashboard = contents[f"dashboards/{name}.json"] = builder.build()
        for number, panel in enumerate(dashboard.panels or [], 1):
            panel.id_val = number
    return {
        CHART / name: json.dumps(content, cls=JSONEncoder, indent=1) + "\n"
        for name, content in contents.items()
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text)
