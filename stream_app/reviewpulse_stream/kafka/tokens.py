"""Where the token of an OAUTHBEARER login comes from. aiokafka asks for one at each connection."""

import asyncio
import base64
import time
from abc import abstractmethod
from pathlib import Path
from urllib.parse import quote_plus

import aiohttp
import msgspec
from aiokafka.abc import AbstractTokenProvider
from aiokafka.errors import KafkaConnectionError

from reviewpulse.errors import ReviewPulseError
from reviewpulse_stream.settings import Settings

_TIMEOUT_SECONDS = 10
_AWS_SECONDS = 900


def token_source(settings: Settings) -> "TokenSource":
    given = settings.sasl_token_file, settings.sasl_token_url, settings.sasl_aws_region
    if sum(map(bool, given)) != 1:
        raise ReviewPulseError(
            "OAUTHBEARER needs one of sasl_token_file, sasl_token_url and sasl_aws_region"
        )
    if settings.sasl_token_file:
        return _TokenFile(settings, settings.sasl_token_file)
    return _ClientCredentials(settings) if settings.sasl_token_url else _AwsIam(settings)


class TokenSource(AbstractTokenProvider):  # type: ignore[misc]
    """Gives a token, and reuses it for half of its life."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._token, self._good_until = "", 0.0

    @abstractmethod
    async def _fetch(self) -> tuple[str, float]:
        """A new token, and the seconds for which it is valid."""

    async def token(self) -> str:
        if time.monotonic() >= self._good_until:
            try:
                self._token, seconds = await self._fetch()
            except Exception as error:  # aiokafka tries again only after an error of its own.
                raise KafkaConnectionError(f"no token: {error or type(error).__name__}") from None
            self._good_until = time.monotonic() + seconds / 2
        return self._token

    def extensions(self) -> dict[str, str]:
        return dict(pair.split("=", 1) for pair in self._settings.sasl_extensions)


class _TokenFile(TokenSource):
    """A file that something else keeps fresh, such as Kubernetes."""

    def __init__(self, settings: Settings, path: Path) -> None:
        super().__init__(settings)
        self._path = path

    async def _fetch(self) -> tuple[str, float]:
        return (await asyncio.to_thread(self._path.read_text)).strip(), 0


class _Grant(msgspec.Struct):
    """A token endpoint's answer."""

    access_token: str
    expires_in: float = 60


class _ClientCredentials(TokenSource):
    """OAuth's client credentials grant, with the SASL name and password as the client's."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        if not (settings.sasl_username and settings.sasl_password):
            raise ReviewPulseError("sasl_token_url needs sasl_username and sasl_password")
        login = (
            f"{quote_plus(settings.sasl_username)}:{quote_plus(settings.sasl_password.reveal())}"
        )
        self._headers = {"Authorization": f"Basic {base64.b64encode(login.encode()).decode()}"}

    async def _fetch(self) -> tuple[str, float]:
        url, scope = self._settings.sasl_token_url or "", self._settings.sasl_token_scope
        form = {"grant_type": "client_credentials"} | ({"scope": scope} if scope else {})
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(_TIMEOUT_SECONDS)) as session,
            session.post(url, data=form, headers=self._headers, allow_redirects=False) as response,
        ):
            if response.status != 200:
                raise ReviewPulseError(f"sasl_token_url answered {response.status}")
            grant = msgspec.json.decode(await response.read(), type=_Grant, strict=False)
        return grant.access_token, grant.expires_in


class _AwsIam(TokenSource):
    """Amazon MSK's IAM login. Its token is a URL, signed with the usual AWS credentials."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        try:
            from botocore.session import Session
        except ImportError:
            raise ReviewPulseError(
                'sasl_aws_region needs the s3 extra: pip install ".[s3]" in a clone'
            ) from None
        self._session = Session()

    async def _fetch(self) -> tuple[str, float]:
        return await asyncio.to_thread(self._sign), _AWS_SECONDS

    def _sign(self) -> str:
        from botocore.auth import SigV4QueryAuth
        from botocore.awsrequest import AWSRequest

        region, credentials = self._settings.sasl_aws_region, self._session.get_credentials()
        if credentials is None:
            raise ReviewPulseError("no AWS credentials were found")
        url = f"https://kafka.{region}.amazonaws.com/"
        request = AWSRequest("GET", url, params={"Action": "kafka-cluster:Connect"})
        frozen = credentials.get_frozen_credentials()
        SigV4QueryAuth(frozen, "kafka-cluster", region, _AWS_SECONDS).add_auth(request)
        signed = f"{request.url}&User-Agent=reviewpulse"
        return base64.urlsafe_b64encode(signed.encode()).decode().rstrip("=")
