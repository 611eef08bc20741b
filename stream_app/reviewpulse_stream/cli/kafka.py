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
        return asyncio.run(work)
    except asyncio.CancelledError:  # By a handler of SIGTERM.
        raise SystemExit(143) from None
    except KafkaError as error:
        raise ReviewPulseError(f"Kafka refused or did not answer: {error}") from None
