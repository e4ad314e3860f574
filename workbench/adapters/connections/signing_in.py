"""A Microsoft access token: the connection's own, or one from signing in with a device code."""

import contextlib
import hashlib
import os
import sys
import tempfile
import threading
import time
from pathlib import Path
from urllib.parse import quote, urlencode
from weakref import WeakKeyDictionary

import msgspec

from workbench.adapters.endpoints import Endpoint
from workbench.adapters.outgoing import PATIENT, Outgoing
from workbench.core.model.effects import CannotRun

AUTHORITY = "https://login.microsoftonline.com"
_MARGIN = 300
_LONGEST_WAIT = 900
_SLOWER = 5

_one_at_a_time = threading.Lock()


class _Said(msgspec.Struct):
    """Any reply of the authority."""

    access_token: str = ""
    refresh_token: str = ""
    expires_in: float = 0
    device_code: str = ""
    user_code: str = ""
    verification_uri: str = ""
    interval: float = 5
    error: str = ""
    error_description: str = ""

    @property
    def refusal(self) -> CannotRun:
        reason = self.error_description.partition("\r\n")[0] or self.error or "it gave no token"
        return CannotRun(f"Microsoft refused the sign-in: {reason}")


class _Outcome(msgspec.Struct):
    token: str = ""
    due: float = 0
    failure: str = ""


# A failure is kept too, so that a run of a hundred cases asks once.
_outcomes: WeakKeyDictionary[Outgoing, dict[Path, _Outcome]] = WeakKeyDictionary()


def access_token(endpoint: Endpoint, scope: str, destination: str) -> str:
    """Empty if the connection has no sign-in. A new `destination` needs a new one."""
    token, tenant, client = (
        str(endpoint.settings.get(key, "")).strip() for key in ("token", "tenantId", "clientId")
    )
    if token or not (tenant or client):
        return token
    if not (tenant and client):
        raise CannotRun('Signing in needs both "tenantId" and "clientId".')
    if not endpoint.outgoing.policy.personal:
        raise CannotRun(
            'A server cannot sign in to Microsoft. Give the connection a "token", kept as a secret '
            "in Settings, or run this from your own terminal."
        )
    sign_in = _SignIn(endpoint, tenant, client, scope, destination)
    with _one_at_a_time:
        known = _outcomes.setdefault(endpoint.outgoing, {})
        outcome = known.get(sign_in.file, _Outcome())
        if not outcome.failure and time.time() >= outcome.due:
            outcome = known[sign_in.file] = sign_in.attempt()
    if outcome.failure:
        raise CannotRun(outcome.failure)
    return outcome.token


def _is_attended() -> bool:
    return all(stream and stream.isatty() for stream in (sys.stdin, sys.__stderr__))


class _SignIn:
    def __init__(
        self, endpoint: Endpoint, tenant: str, client: str, scope: str, destination: str
    ) -> None:
        self.endpoint = endpoint
        self.url = f"{AUTHORITY}/{quote(tenant, safe='')}/oauth2/v2.0"
        self.form = {"client_id": client, "scope": f"{scope} offline_access"}
        self.destination = destination
        name = hashlib.sha256(repr((tenant, client, scope, destination)).encode()).hexdigest()
        folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        self.file = folder / "casewright" / "microsoft" / name[:32]

    def attempt(self) -> _Outcome:
        said = self._refresh()
        try:
            said = said or self._ask_person()
        except CannotRun as failure:
            return _Outcome(failure=str(failure))
        self._remember(said.refresh_token)
        life = max(said.expires_in - _MARGIN, said.expires_in / 2)
        return _Outcome(said.access_token, time.time() + life)

    def _refresh(self) -> _Said | None:
        try:
            remembered = self.file.read_text()
        except (OSError, UnicodeError):
            return None
        said = self._post("token", grant_type="refresh_token", refresh_token=remembered)
        return said if said.access_token else None

    def _ask_person(self) -> _Said:
        if not _is_attended():
            raise CannotRun(
                "Signing in to Microsoft needs a terminal. Run this once in one, "
                'or give the connection a "token".'
            )
        code = self._post("devicecode")
        if not code.device_code:
            raise code.refusal
        print(
            f"To let {self.endpoint.name} reach {self.destination} as you, "
            f"open {code.verification_uri} and enter {code.user_code}",
            file=sys.stderr,
            flush=True,
        )
        interval, deadline = code.interval, time.monotonic() + min(code.expires_in, _LONGEST_WAIT)
        while time.monotonic() + interval < deadline:
            time.sleep(max(interval, 0))
            said = self._post(
                "token",
                grant_type="urn:ietf:params:oauth:grant-type:device_code",
                device_code=code.device_code,
            )
            if said.access_token:
                return said
            if said.error == "slow_down":
                interval += _SLOWER
            elif said.error != "authorization_pending":
                raise said.refusal
        raise CannotRun("Nobody signed in to Microsoft before the code expired.")

    def _post(self, path: str, **more: str) -> _Said:
        """Without the connection's headers, which are not meant for the authority."""
        answer = self.endpoint.outgoing.request(
            "POST",
            f"{self.url}/{path}",
            {"Content-Type": "application/x-www-form-urlencoded"},
            urlencode(self.form | more).encode(),
            timeout=self.endpoint.timeout,
            harmless=True,
            patience=PATIENT,
        )
        if answer.status in (200, 400, 401):
            with contextlib.suppress(msgspec.DecodeError, UnicodeError):
                return msgspec.json.decode(answer.body, type=_Said, strict=False)
        raise CannotRun(f"Microsoft's sign-in answered {answer.status}, and gave no token.")

    def _remember(self, refresh_token: str) -> None:
        """Readable by its owner alone. Where it cannot be kept, the next run asks again."""
        if not refresh_token:
            return
        with contextlib.suppress(OSError):
            self.file.parent.mkdir(0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile("w", dir=self.file.parent, delete=False) as new:
                new.write(refresh_token)
            Path(new.name).replace(self.file)
