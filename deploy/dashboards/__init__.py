"""The source of the chart's Grafana dashboards."""

import warnings

# The SDK prefers a newer format. Older Grafanas read only the classic one.
warnings.filterwarnings("ignore", "Prefer using dashboardv2", DeprecationWarning)
