"""The part of /metrics that is read from a worker's tasks at the time of the scrape."""

from collections import Counter

from reviewpulse_stream.loop.task import Task
from reviewpulse_stream.stages.context import Context
from reviewpulse_stream.stages.count import recent_categories


async def scrape(context: Context, ready: bool, tasks: list[Task]) -> bytes:
    lag: Counter[str] = Counter()
    for task in tasks:
        lag[task.stage.name] += task.lag
    recent = {}
    windows = [task for task in tasks if task.stage.name == "windows"]
    if states := [task.state for task in windows if task.state]:
        recent = await windows[0].stage.compute(recent_categories, context, states)
    return context.metrics.render(ready, lag, recent)
