"""Keeps what models answered in a case, and answers from that in their place."""

import re
import threading
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from os.path import commonprefix
from typing import NamedTuple

from msgspec.structs import replace

from workbench.core.language.codec import from_json, to_json
from workbench.core.language.values import Context, Value, show
from workbench.core.language.wording import count
from workbench.core.model.cases import Case
from workbench.core.model.effects import CannotRun
from workbench.core.model.project import ParsedProject
from workbench.core.model.results import CaseResult, Verdict
from workbench.core.testing.conversations import Chain
from workbench.core.testing.recording_files import (
    FORMAT,
    ModelExchange,
    Recording,
    read_recording,
    recording_path,
    write_recording,
)
from workbench.core.testing.tokens import fresh_token, has_token, with_token

_SALT = re.compile(rb"(?<=untrusted-)[0-9a-f]{12}(?=>)")
# What a server makes anew for every answer, and nobody sends back.
_STAMPS = ("id", "created", "created_at", "system_fingerprint", "obfuscation", "timings")
_AROUND = 60
_ABSENT = object()


class Recordings(NamedTuple):
    """Where a run's recordings are, by their paths in the project. Without `write` it replays.

    Both are called from the threads of cases, and `write` raises CannotRun if it cannot.
    """

    read: Callable[[str], bytes | None]
    write: Callable[[str, bytes], None] | None = None


class _Reel:
    """One case's exchanges: those of its file, and those of this run."""

    def __init__(self, project: ParsedProject, case: Case, recordings: Recordings) -> None:
        self.path = recording_path(project.automations[case.automation].folder, case.case_id)
        self.stored: Recording | None = None
        self.fault = f"There is no recording {self.path}. Make it with: casewright test --record"
        if (data := recordings.read(self.path)) is not None:
            try:
                self.stored = read_recording(self.path, data)
            except CannotRun as damage:
                self.fault = str(damage)
        self.unused = list(self.stored.exchanges if self.stored else ())
        self.made: list[ModelExchange] = []
        self.was_needed = False


class ChainTape:
    """The Tape of cases that share a conversation. `chain` has their clock and token fixed."""

    def __init__(self, project: ParsedProject, chain: Chain, recordings: Recordings) -> None:
        self.recordings = recordings
        self.is_replay = recordings.write is None
        self._lock = threading.Lock()
        self._reels = {case.case_id: _Reel(project, case, recordings) for case in chain}
        self._reel = self._reels[chain[0].case_id]
        stored = self._reel.stored
        recorded = stored.as_of if stored and self.is_replay else None
        self._as_of = chain[0].as_of or recorded or datetime.now(UTC).replace(microsecond=0)
        # The same token again, so that a new recording differs only where the model does.
        self._token = ((stored and stored.unique) or fresh_token()) if has_token(chain) else None
        dated = [replace(case, as_of=case.as_of or self._as_of) for case in chain]
        self.chain = [with_token(case, self._token) for case in dated] if self._token else dated

    @property
    def path(self) -> str:
        return self._reel.path

    def turn_to(self, case: Case) -> None:
        self._reel = self._reels[case.case_id]

    def require(self) -> None:
        self._reel.was_needed = True
        if self.is_replay and self._reel.stored is None:
            raise CannotRun(self._reel.fault)

    def exchange(
        self, connection: str, operation: str, request: Context, ask: Callable[[], Value]
    ) -> Value:
        self.require()
        reel, request = self._reel, from_json(_SALT.sub(b"salt", to_json(request)))
        asked = ModelExchange(
            connection=connection, operation=operation, request=request, response={}
        )
        if not self.is_replay:
            response = ask()
            reel.made.append(replace(asked, response=response))
            return response
        with self._lock:  # requests that are made at once come in any order
            for at, each in enumerate(reel.unused):
                if replace(each, response={}) == asked:
                    return reel.unused.pop(at).response
        raise CannotRun(_mismatch(reel, asked))

    def finish(self, result: CaseResult) -> CaseResult:
        """Labels a replayed result, or saves what was recorded. An error saves nothing."""
        reel = self._reels[result.case_id]
        if not reel.was_needed:
            return result
        has_run = result.verdict not in (Verdict.ERROR, Verdict.SKIPPED)
        if self.recordings.write is None:
            idle = f"{count(len(reel.unused), 'exchange')} of {reel.path} went unused."
            warnings = (*result.warnings, *[idle] * bool(has_run and reel.unused))
            return replace(result, replayed=True, warnings=warnings)
        made = Recording(
            format=FORMAT,
            case_id=result.case_id,
            as_of=self._as_of,
            unique=self._token,
            exchanges=tuple(reel.made),
        )
        try:
            if has_run and not (reel.stored and _essence(reel.stored) == _essence(made)):
                self.recordings.write(reel.path, write_recording(made))
        except CannotRun as fault:
            return replace(result, verdict=Verdict.ERROR, message=str(fault))
        return result


class KeptAnswers:
    """The Tape of a what-if's baseline. It keeps the answers of the model, or of a `recording`."""

    def __init__(self, recording: ChainTape | None) -> None:
        self.recording = recording
        self.is_replay = recording is not None
        self.path = recording.path if recording else ""
        self.answers: dict[bytes, list[Value]] = {}

    def require(self) -> None:
        if self.recording:
            self.recording.require()

    def exchange(
        self, connection: str, operation: str, request: Context, ask: Callable[[], Value]
    ) -> Value:
        tape = self.recording
        answer = tape.exchange(connection, operation, request, ask) if tape else ask()
        self.answers.setdefault(_key(connection, operation, request), []).append(answer)
        return answer


class SameAnswers:
    """The Tape of its modified side. A request that the baseline made gets the same answer.

    Any other goes to the model, unless `is_replay`.
    """

    def __init__(self, kept: KeptAnswers, is_replay: bool) -> None:
        self.is_replay = is_replay
        self.path = kept.path
        self.has_differed = self.was_answered = False
        self._left = {key: list(answers) for key, answers in kept.answers.items()}
        self._lock = threading.Lock()

    def require(self) -> None:
        pass

    def exchange(
        self, connection: str, operation: str, request: Context, ask: Callable[[], Value]
    ) -> Value:
        with self._lock:
            if left := self._left.get(_key(connection, operation, request)):
                return left.pop(0)
        self.has_differed = True
        if self.is_replay:
            raise CannotRun("The recording has no answer from here on.")
        answer = ask()
        self.was_answered = True
        return answer


def _key(connection: str, operation: str, request: Context) -> bytes:
    return _SALT.sub(b"salt", to_json([connection, operation, request]))


def _essence(recording: Recording) -> Value:
    """What must differ for a file to be written again. A clock that matters is in a request."""

    def unstamped(part: Value) -> Value:
        if isinstance(part, list):
            return [unstamped(event) for event in part]
        if not isinstance(part, dict):
            return part
        inner = {key: unstamped(part[key]) for key in ("response", "message") if key in part}
        return {key: value for key, value in part.items() if key not in _STAMPS} | inner

    kept = [replace(each, response=unstamped(each.response)) for each in recording.exchanges]
    return recording.case_id, recording.unique, kept


def _mismatch(reel: _Reel, asked: ModelExchange) -> str:
    remedy = "If that is meant, record it again: casewright test --record"
    route = asked.connection, asked.operation
    alike = [each for each in reel.unused if (each.connection, each.operation) == route]
    if not alike:
        return f"{reel.path} has no more requests to {asked.connection} ({route[1]}). {remedy}"
    candidates = (list(_differences(each.request, asked.request, "")) for each in alike)
    where, was, now = min(candidates, key=len)[0]
    if isinstance(was, str) and isinstance(now, str):
        cut = max(len(commonprefix([was, now])) - _AROUND, 0)  # noqa: RUF071 - they are no paths
        was, now = ("…" * bool(cut) + text[cut:] for text in (was, now))
    was, now = ("absent" if each is _ABSENT else show(each, 3 * _AROUND) for each in (was, now))
    return f"The request differs from {reel.path}: {where} was {was}, and is now {now}. {remedy}"


def _differences(was: Value, now: Value, where: str) -> Iterator[tuple[str, Value, Value]]:
    if isinstance(was, dict) and isinstance(now, dict):
        for key in now | was:
            inner = f"{where}.{key}".lstrip(".")
            yield from _differences(was.get(key, _ABSENT), now.get(key, _ABSENT), inner)
    elif isinstance(was, list) and isinstance(now, list):
        for at in range(max(len(was), len(now))):
            items = (each[at] if at < len(each) else _ABSENT for each in (was, now))
            yield from _differences(next(items), next(items), f"{where}[{at}]")
    elif was != now:
        yield where, was, now
