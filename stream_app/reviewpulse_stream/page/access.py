"""Who may see the page: anybody on this machine, or else whoever has the token."""

import hmac
import time
from contextlib import suppress
from ipaddress import ip_address

from aiohttp.web import Request, Response

from reviewpulse.errors import ReviewPulseError
from reviewpulse_stream.settings import Secret

SHORTEST_TOKEN = 16
SESSION_SECONDS = 14 * 86_400


class Refusal(Exception):
    """A request that the page refuses, with the HTTP status to answer."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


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
        raise Refusal(403, "Requests from other sites are refused.")


class AccessControl:
    """Decides whether a request may see the page, and signs visitors in and out."""

    def __init__(self, token: Secret | None, pipeline: str) -> None:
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
                "The page is off, because this server listens beyond loopback and has no token. "
                "Set page_token (REVIEWPULSE_PAGE_TOKEN) and restart it.",
            )
        # A site can point its own name at 127.0.0.1, and its scripts would then be at home here.
        with suppress(ValueError):
            if is_loopback(request.url.host):
                return
        raise Refusal(
            403, "Open the page as localhost or 127.0.0.1. Under another name it needs page_token."
        )

    def require(self, request: Request) -> None:
        check_site(request)
        if not self.admits(request):
            raise Refusal(401, "Sign in, or send the header `Authorization: Bearer TOKEN`.")

    def admits(self, request: Request) -> bool:
        if not self.locked:
            return True
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer" and self._is_token(given):
            return True
        session = request.cookies.get(self._cookie, "")
        expiry = session.partition(".")[0]
        signed = hmac.compare_digest(_bytes(session), _bytes(self._session(expiry)))
        return signed and int(expiry) > time.time()

    def sign_in(self, request: Request, token: str, response: Response) -> None:
        """The cookie holds no token, and is good at every worker that has the same one."""
        if not self._is_token(token):
            raise Refusal(401, "That is not this pipeline's token.")
        response.set_cookie(
            self._cookie,
            self._session(str(int(time.time()) + SESSION_SECONDS)),
            max_age=SESSION_SECONDS,
            httponly=True,
            samesite="Lax",
            # Behind a proxy that ends TLS, only the browser knows the scheme.
            secure=request.headers.get("Origin", "").startswith("https:"),
        )

    def sign_out(self, response: Response) -> None:
        response.del_cookie(self._cookie)

    def _is_token(self, given: str) -> bool:
        return hmac.compare_digest(_bytes(given.strip()), self._token)

    def _session(self, expiry: str) -> str:
        return f"{expiry}.{hmac.digest(self._token, _bytes(expiry), 'sha256').hex()}"


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
