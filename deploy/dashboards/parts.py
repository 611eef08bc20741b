"""What both dashboards are built from."""

import re
from collections.abc import Mapping
from string import ascii_uppercase
from typing import Any, NamedTuple

from grafana_foundation_sdk.builders import (
    bargauge,
    common,
    dashboard,
    prometheus,
    stat,
    table,
    timeseries,
)
from grafana_foundation_sdk.models import common as options
from grafana_foundation_sdk.models import dashboard as models
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

SOURCE = options.DataSourceRef("prometheus", "${datasource}")
SHARE = "percentunit"


class Column(NamedTuple):
    title: str
    query: str
    unit: str = "none"


def series(name: str, *matchers: str) -> str:
    """A worker's metric in the chosen pipeline."""
    name = name if name.startswith("process_") else f"reviewpulse_{name}"
    return name + "{" + ", ".join(['job="$job"', *matchers]) + "}"


def rate(name: str, *matchers: str) -> str:
    return f"rate({series(name, *matchers)}[$__rate_interval])"


def board(title: str, uid: str, since: str) -> dashboard.Dashboard:
    others = dashboard.DashboardLink("ReviewPulse").type(models.DashboardLinkType.DASHBOARDS)
    # The SDK's default hides the link in a menu.
    others.build().placement = None  # type: ignore[assignment]
    return (
        dashboard.Dashboard(title)
        .uid(uid)
        .tags(["reviewpulse"])
        .time(since, "now")
        .refresh("1m")
        .tooltip(models.DashboardCursorSync.CROSSHAIR)
        .link(others.tags(["reviewpulse"]).include_vars(True))
        .with_variable(dashboard.DatasourceVariable("datasource").label("Data").type("prometheus"))
        .with_variable(_variable("job", "Pipeline", "reviewpulse_ready"))
    )


def choice(label: str, title: str, among: str) -> dashboard.QueryVariable:
    """Any number of a label's values. It starts with all."""
    everything = models.VariableOption(text=["All"], value=["$__all"])
    variable = _variable(label, title, among).multi(True)
    return variable.include_all(True).all_value(".*").current(everything)


def number(title: str, query: str, unit: str = "short", red_from: float | None = None) -> Any:
    panel = _panel(stat.Panel(), title, unit, span=4, height=4)
    return (
        panel.with_target(_target(query).instant())
        .reduce_options(_last_value())
        .graph_mode(options.BigValueGraphMode.NONE)
        .text_mode(options.BigValueTextMode.VALUE)
        .color_mode(options.BigValueColorMode.VALUE)
        .thresholds(_colours("text", red_from))
        # A worker that is away must not look like a zero.
        .no_value("Unknown")
    )


def bars(title: str, query: str, legend: str) -> Any:
    panel = _panel(bargauge.Panel(), title, "short")
    return (
        panel.with_target(_target(query).instant().legend_format(legend))
        .reduce_options(_last_value())
        .orientation(options.VizOrientation.HORIZONTAL)
        .display_mode(options.BarGaugeDisplayMode.BASIC)
        .thresholds(_colours("orange"))
        .min(0)
    )


def graph(title: str, queries: Mapping[str, str], unit: str = "short", span: int = 12) -> Any:
    """The keys are the legends."""
    legend = (
        common.VizLegendOptions().show_legend(True).display_mode(options.LegendDisplayMode.LIST)
    )
    panel = _panel(timeseries.Panel(), title, unit, span).legend(legend).axis_soft_min(0)
    for index, (name, query) in enumerate(queries.items()):
        panel.with_target(_target(query, index).range().legend_format(name))
    return panel


def rows(title: str, labels: list[str], columns: list[Column], span: int = 12) -> Any:
    """A row for each set of labels, sorted by the first column."""
    panel = _panel(table.Panel(), title, "none", span)
    names = {label: label.removesuffix("_id").capitalize() for label in labels}
    for index, column in enumerate(columns):
        panel.with_target(_target(column.query, index).instant().format(PromQueryFormat.TABLE))
        # Grafana adds the query's letter only where there are several.
        names[f"Value #{ascii_uppercase[index]}" if columns[1:] else "Value"] = column.title
        looks = {"unit": column.unit, "decimals": 0 if column.unit == "none" else 1}
        panel.override_by_name(column.title, [models.DynamicConfigValue(*x) for x in looks.items()])
    layout = {
        "excludeByName": {"Time": True, "id": True},
        "indexByName": {name: place for place, name in enumerate(names)},
        "renameByName": names,
    }
    return (
        panel.with_transformation(models.DataTransformerConfig("merge", options={}))
        .with_transformation(models.DataTransformerConfig("organize", options=layout))
        .sort_by([common.TableSortByFieldState().display_name(columns[0].title).desc(True)])
    )


def _panel(panel: Any, title: str, unit: str, span: int = 12, height: int = 9) -> Any:
    return panel.title(title).datasource(SOURCE).unit(unit).span(span).height(height)


def _target(query: str, index: int = 0) -> prometheus.Dataquery:
    one_line = re.sub(r"\s+", " ", query).strip()
    return prometheus.Dataquery().datasource(SOURCE).ref_id(ascii_uppercase[index]).expr(one_line)


def _variable(label: str, title: str, among: str) -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(label)
        .label(title)
        .datasource(SOURCE)
        .query(f"label_values({among}, {label})")
        .refresh(models.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(models.VariableSort.ALPHABETICAL_ASC)
    )


def _last_value() -> common.ReduceDataOptions:
    return common.ReduceDataOptions().calcs(["lastNotNull"])


def _colours(usual: str, red_from: float | None = None) -> dashboard.ThresholdsConfig:
    steps = [models.Threshold(None, usual)]
    if red_from is not None:
        steps.append(models.Threshold(red_from, "red"))
    return dashboard.ThresholdsConfig().mode(models.ThresholdsMode.ABSOLUTE).steps(steps)
