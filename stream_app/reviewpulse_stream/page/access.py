"""Who may see the page: anybody on this machine, or else whoever has the token."""

import hmac
import secrets
import time
from contextlib import suppress
from ipaddress import ip_address

from aiohttp.web import Request, Response

from reviewpulse.errors import ReviewPulseError
from reviewpulse_stream.page.refusal import Refusal
from reviewpulse_stream.page.sessions import EndedSessions
from reviewpulse_stream.settings import Secret

SHORTEST_TOKEN = 16
SESSION_SECONDS = 14 * 86_400


def is_loopback(host: str | None) -> bool:
    with suppress(ValueError):
        return ip_address(host or "").is_loopback
    return host == "localhost"


def check_site(request: Request) -> None:
    """Also for reads, since the app around the page may allow other origins by CORS."""
    if site := request.headers.get("Sec-Fetch-Site"):
        foreign = site not in ("same-origin", "none")
    else:
        origin = request.headers.get("Origin")
        foreign = origin is not None and origin.partition("://")[2] != request.host
    if foreign:
        raise Refusal(403, "other_site", "Requests from other sites are refused.")


class AccessControl:
    """Decides whether a request may see the page, and signs visitors in and out."""

    def __init__(self, token: Secret | None, pipeline: str, ended: EndedSessions) -> None:
        self._ended = ended
        self._started = int(time.time())
        self._token = _bytes(token.reveal().strip()) if token else b""
        # Browsers share cookies between the ports of a host.
        self._cookie = f"reviewpulse.{pipeline}"
        if 0 < len(self._token) < SHORTEST_TOKEN:
            raise ReviewPulseError(
                f"page_token must have at least {SHORTEST_TOKEN} characters, or it could be "
                "guessed; `openssl rand -hex 16` makes one"
            )

    @property
    def locked(self) -> bool:
        return bool(self._token)

    def check_place(self, request: Request, bound_to: str | None) -> None:
        """Without a token, the page is only for this machine."""
        if self.locked:
            return
        if not is_loopback(bound_to):
            raise Refusal(
                403,
                "no_token",
                "The page is off, because this server listens beyond loopback and has no token. "
                "Set page_token (REVIEWPULSE_PAGE_TOKEN) and restart it.",
            )
        # A site can point its own name at 127.0.0.1, and its scripts would then be at home here.
        with suppress(ValueError):
            if is_loopback(request.url.host):
                return
        raise Refusal(
            403,
            "no_token",
            "Open the page as localhost or 127.0.0.1. Under another name it needs page_token.",
        )

    def require(self, request: Request) -> None:
        check_site(request)
        if not self.admits(request):
            raise Refusal(
                401, "sign_in", "Sign in, or send the header `Authorization: Bearer TOKEN`."
            )

    def admits(self, request: Request) -> bool:
        if not self.locked:
            return True
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer" and self._is_token(given):
            return True
        if not (session := self._session_of(request)):
            return False
        if not self._ended.are_known and _expiry(session) - SESSION_SECONDS < self._started:
            raise Refusal(503, "starting", "This worker is starting, or waiting for Kafka.", 2)
        return session not in self._ended

    def sign_in(self, request: Request, token: str, response: Response) -> None:
        """The cookie holds no token, and is good at every worker that has the same one."""
        if not self._is_token(token):
            raise Refusal(401, "wrong_token", "That is not this pipeline's token.")
        response.set_cookie(
            self._cookie,
            self._signed(f"{int(time.time()) + SESSION_SECONDS}.{secrets.token_hex(8)}"),
            max_age=SESSION_SECONDS,
            httponly=True,
            samesite="Lax",
            # Behind a proxy that ends TLS, only the browser knows the scheme.
            secure=request.headers.get("Origin", "").startswith("https:"),
        )

    def sign_out(self, request: Request, response: Response) -> str | None:
        """The session that must now be ended, if there was one."""
        response.del_cookie(self._cookie)
        return self._session_of(request)

    def _session_of(self, request: Request) -> str | None:
        session = request.cookies.get(self._cookie, "")
        signed = hmac.compare_digest(
            _bytes(session), _bytes(self._signed(session.rpartition(".")[0]))
        )
        return session if self.locked and signed and _expiry(session) > time.time() else None

    def _is_token(self, given: str) -> bool:
        return hmac.compare_digest(_bytes(given.strip()), self._token)

    def _signed(self, text: str) -> str:
        return f"{text}.{hmac.digest(self._token, _bytes(text), 'sha256').hex()}"


def _expiry(session: str) -> int:
    return int(session.partition(".")[0])


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
