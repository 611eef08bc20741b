"""Runs a command's work against Kafka."""

from collections.abc import Coroutine
from typing import Any, TypeVar

from reviewpulse.errors import ReviewPulseError

Outcome = TypeVar("Outcome")


def run_on_kafka(work: Coroutine[Any, Any, Outcome]) -> Outcome:
    """Whatever Kafka refuses becomes a one-line error."""
    import asyncio

    from aiokafka.errors import KafkaError

    try:
        return asyncio.run(without_repeated_errors(work))
    except asyncio.CancelledError:  # By a handler of SIGTERM.
        raise SystemExit(143) from None
    except KafkaError as error:
        raise ReviewPulseError(f"Kafka refused or did not answer: {error}") from None


async def without_repeated_errors(work: Coroutine[Any, Any, Outcome]) -> Outcome:
    """A failed producer leaves its error in many futures. Its user has reported it once."""
    import asyncio

    from aiokafka.errors import KafkaError

    def report(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        if not isinstance(context.get("exception"), KafkaError):
            loop.default_exception_handler(context)

    asyncio.get_running_loop().set_exception_handler(report)
    return await work
