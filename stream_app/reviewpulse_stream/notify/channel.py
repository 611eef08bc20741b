"""One Apprise URL. Nothing here lets a part of it reach a log or an error."""

import bisect
import logging
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from urllib.parse import quote, unquote

from apprise import Apprise, AppriseAsset, AppriseAttachment, NotifyFormat, NotifyType
from apprise.attachment.memory import AttachMemory

from reviewpulse.errors import ReviewPulseError
from reviewpulse_stream.notify.messages import Composer, Message
from reviewpulse_stream.settings import Receiver, Settings

_LONGEST_BODY = 3000
"""Characters. Slack's blocks take no more, and nobody reads more in a chat."""
_ANSWER_SECONDS = 15
"""Apprise waits for 4, and a slow service would get the same message again and again."""
_ASSET = AppriseAsset(
    app_id="ReviewPulse",
    app_desc="ReviewPulse",
    image_url_mask="",
    image_url_logo="",
    # A redirect turns the POST into a GET, whose success would pass for a delivery.
    http_redirects=False,
)

_warnings: ContextVar[list[str] | None] = ContextVar("warnings", default=None)


class NotDelivered(ReviewPulseError):
    """A service could not be reached, or refused a message."""


class Channel:
    """Sends messages to one receiver, one at a time."""

    def __init__(self, receiver: Receiver, number: int, settings: Settings) -> None:
        self.receiver = receiver
        self.composer = Composer(receiver.language or settings.notify_language, settings.page())
        url = receiver.url.reveal().strip()
        with _captured_logs():
            service = Apprise.instantiate(url, asset=_ASSET)
        if service is None:
            raise ReviewPulseError(
                f"notify: entry {number} is not a URL that Apprise can use, such as "
                "jsons://HOST/PATH, dingtalk://SECRET@TOKEN or feishu://TOKEN"
            )
        service.socket_read_timeout = max(service.socket_read_timeout, _ANSWER_SECONDS)
        self._service, self._in_use = service, threading.Lock()
        self._markdown = service.resolve_format(NotifyFormat.TEXT) == NotifyFormat.MARKDOWN
        scheme, _, rest = url.partition("://")
        self.name = receiver.name or f"{scheme.lower()}-{number}"
        parts = {part for part in re.split(r"[/:@?&=]", rest) if len(part) > 3}
        parts |= {unquote(part) for part in parts} | {quote(part) for part in parts}
        self._secrets = sorted(parts, key=len, reverse=True)

    def room_for(self, message: Message) -> int:
        """How many of its details the service takes."""
        service = self._service

        def is_too_long(details: int) -> bool:
            text = f"{message.title}\r\n{message.body(details, self._markdown)}"
            size = len(text.encode()) if service.maxlen_in_bytes else len(text)
            return size > service.body_maxlen or len(text) > _LONGEST_BODY

        return bisect.bisect_left(range(1, len(message.details) + 1), True, key=is_too_long)

    def send(self, message: Message) -> None:
        """Returns once the service has accepted it."""
        files = None
        if message.attachment and self._service.attachment_support:
            name, html = message.attachment
            files = AppriseAttachment(
                AttachMemory(html.encode(errors="replace"), name, "text/html")
            )
        with self._in_use, _captured_logs() as warnings:
            try:
                if self._service.notify(
                    title=message.title,
                    body=message.body(self.room_for(message), self._markdown),
                    body_format=NotifyFormat.MARKDOWN if self._markdown else NotifyFormat.TEXT,
                    notify_type=NotifyType(message.level),
                    attach=files,
                    overflow="upstream" if self._markdown else "truncate",
                ):
                    return
            except Exception as error:  # Its text may hold the URL.
                warnings.append(type(error).__name__)
        cause = " ".join(dict.fromkeys(warnings)) or "the service gave no cause"
        for secret in self._secrets:
            cause = re.sub(re.escape(secret), "…", cause, flags=re.IGNORECASE)
        raise NotDelivered(" ".join(cause.split())[:300])


def open_channels(settings: Settings) -> list[Channel]:
    """One for each entry of `notify`. Nothing is sent or looked up."""
    channels = [Channel(each, number, settings) for number, each in enumerate(settings.notify, 1)]
    if len({channel.name for channel in channels}) < len(channels):
        raise ReviewPulseError("notify: two entries have the same name")
    return channels


@contextmanager
def _captured_logs() -> Iterator[list[str]]:
    """Apprise and urllib3 log URLs. While they work for us, only their warnings are kept, here."""
    for name in ("apprise", "urllib3.connection", "urllib3.connectionpool"):
        logging.getLogger(name).addFilter(_capture)
    warnings: list[str] = []
    token = _warnings.set(warnings)
    try:
        yield warnings
    finally:
        _warnings.reset(token)


def _capture(record: logging.LogRecord) -> bool:
    warnings = _warnings.get()
    if warnings is not None and record.levelno >= logging.WARNING:
        warnings.append(record.getMessage())
    return warnings is None
