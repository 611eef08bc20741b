"""What a worker shows at /metrics: counters, drift signals and gauges of its state."""
