"""A run as JUnit XML, for CI systems."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from decimal import Decimal

from workbench.core.model.results import (
    CaseResult,
    RowStatus,
    RunStatus,
    SuiteRate,
    Verdict,
    tolerated,
)
from workbench.core.testing.shelf import Spool

_NOT_XML = "\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff"
_IN_TEXT = re.compile(f"[&<>{_NOT_XML}]")
_IN_ATTRIBUTE = re.compile(f'[&<>"\r\n\t{_NOT_XML}]')
_ENTITIES = {
    "&": "&amp;",
    "<": "&lt;",
    ">": "&gt;",
    '"': "&quot;",
    "\r": "&#13;",
    "\n": "&#10;",
    "\t": "&#09;",
}
# CI systems take `skipped` for green, so a case that ran and proved nothing is a failure.
_FAILURES = (Verdict.FAILED, Verdict.SOFT, Verdict.INCOMPLETE)
_TAGS = dict.fromkeys(_FAILURES, "failure") | {Verdict.ERROR: "error", Verdict.SKIPPED: "skipped"}
_REPLAYED = '      <properties><property name="replayed" value="true" /></properties>\n'


def junit_blocks(
    status: RunStatus,
    results: Iterable[CaseResult],
    untested: Iterable[str] = (),
    rates: Iterable[SuiteRate] = (),
) -> Iterator[bytes]:
    """The results may come in any order, and are read once and not kept."""
    with closing(JunitWriter()) as writer:
        for result in results:
            writer.add(result)
        yield from writer.blocks(status, untested, rates)


class _Suite:
    """One suite's totals. `spans` are where its cases lie in the spool."""

    def __init__(self) -> None:
        self.verdicts: Counter[Verdict] = Counter()
        self.milliseconds = Decimal(0)
        self.spans: list[list[int]] = []
        self.notes: list[str] = []
        self.tolerated = 0

    @property
    def is_accepted(self) -> bool:
        """Whether a pass rate accepts every one of its failures."""
        return 0 < self.tolerated == sum(self.verdicts[each] for each in _FAILURES)

    def count(self, tag: str) -> int:
        tags = _TAGS | ({Verdict.FAILED: "skipped"} if self.is_accepted else {})
        return sum(n for verdict, n in self.verdicts.items() if tags.get(verdict) == tag)


class JunitWriter:
    """JUnit XML, a result at a time. Warnings are a case's `system-out`."""

    def __init__(self) -> None:
        self._spool = Spool()
        self._suites: dict[str, _Suite] = {}

    def add(self, result: CaseResult) -> None:
        name, start = f"{result.automation}.{result.suite}", self._spool.size
        suite = self._suites.get(name) or self._suites.setdefault(name, _Suite())
        suite.verdicts[result.verdict] += 1
        suite.milliseconds += result.duration_ms
        self._spool.write(_case(name, result).encode())
        if suite.spans and suite.spans[-1][1] == start:
            suite.spans[-1][1] = self._spool.size
        else:
            suite.spans.append([start, self._spool.size])

    def blocks(
        self, status: RunStatus, untested: Iterable[str] = (), rates: Iterable[SuiteRate] = ()
    ) -> Iterator[bytes]:
        # A CI system that only reads this file must not take an empty or broken run for green.
        is_finished = status is RunStatus.FINISHED
        if not (is_finished and self._suites):
            message = "There are no cases." if is_finished else f"The run is {status}."
            self.add(CaseResult("casewright", "run", "run", (), "", 0, Verdict.ERROR, message))
        # With a skipped case the run is no proof, and after --fail-fast only its failure says so.
        is_whole = not any(suite.verdicts[Verdict.SKIPPED] for suite in self._suites.values())
        for rate in rates:
            suite = self._suites[f"{rate.automation}.{rate.suite}"]
            suite.notes.append(rate.message)
            suite.tolerated += tolerated([rate]) * is_whole
        for name in untested:
            message = f"{name} has no cases."
            self.add(CaseResult(name, "untested", "no cases", (), "", 0, Verdict.SKIPPED, message))
        totals = _totals("casewright", list(self._suites.values()))
        yield f'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites {totals}>\n'.encode()
        for name, suite in sorted(self._suites.items()):
            yield f"  <testsuite {_totals(name, [suite])}>\n".encode()
            for start, end in suite.spans:
                cases = self._spool.blocks(start, end)
                yield from [_as_accepted(b"".join(cases))] if suite.is_accepted else cases
            if said := "\n".join(suite.notes):
                yield f"    <system-out>{_escaped(said, _IN_TEXT)}</system-out>\n".encode()
            yield b"  </testsuite>\n"
        yield b"</testsuites>\n"

    def close(self) -> None:
        self._spool.close()


def _as_accepted(cases: bytes) -> bytes:
    """As pytest writes an expected failure. Users' text is escaped, and so holds no tag."""
    opening = b'<skipped message="Failed, and accepted by minPassRate: '
    return cases.replace(b'<failure message="', opening).replace(b"</failure>", b"</skipped>")


def _totals(name: str, suites: list[_Suite]) -> str:
    def tally(tag: str) -> int:
        return sum(suite.count(tag) for suite in suites)

    tests = sum(suite.verdicts.total() for suite in suites)
    return (
        f'name="{_escaped(name)}" tests="{tests}" failures="{tally("failure")}" '
        f'errors="{tally("error")}" skipped="{tally("skipped")}" '
        f'time="{sum(suite.milliseconds for suite in suites) / 1000:.6f}"'
    )


def _case(suite: str, result: CaseResult) -> str:
    case = (
        f'    <testcase classname="{_escaped(suite)}" name="{_escaped(result.case_id)}" '
        f'file="{_escaped(result.file)}" line="{result.line}" '
        f'time="{result.duration_ms / 1000:.6f}"'
    )
    inside = _REPLAYED if result.replayed else ""
    inside += "" if result.verdict is Verdict.PASSED else _shortfall(result)
    if result.warnings:
        text = "\n".join(f"warning: {each}" for each in result.warnings)
        inside += f"      <system-out>{_escaped(text, _IN_TEXT)}</system-out>\n"
    return f"{case}>\n{inside}    </testcase>\n" if inside else case + " />\n"


def _shortfall(result: CaseResult) -> str:
    tag = _TAGS[result.verdict]
    rows = (row for row in result.rows if row.status is not RowStatus.PASS)
    text = "\n".join(f"{row.status} {row.expectation}: {row.message}" for row in rows)
    end = f">{_escaped(text, _IN_TEXT)}</{tag}>" if text else " />"
    said = f'message="{_escaped(result.message)}" type="{result.verdict}"'
    return f"      <{tag} {said}{end}\n"


def _escaped(text: str, unsafe: re.Pattern[str] = _IN_ATTRIBUTE) -> str:
    return unsafe.sub(_entity, text)


def _entity(found: re.Match[str]) -> str:
    return _ENTITIES.get(found[0], "\ufffd")
