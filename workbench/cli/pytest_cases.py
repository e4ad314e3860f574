"""Cases as pytest's tests."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import redirect_stdout
from functools import cached_property
from io import StringIO
from pathlib import Path
from typing import Any

import pytest

from workbench.adapters.folder_run import FolderRun
from workbench.cli.output import say
from workbench.cli.reporting import flags_again, place, print_result
from workbench.core.model.cases import Case
from workbench.core.model.problems import ProblemsError
from workbench.core.model.results import CaseResult, SuiteRate, Verdict
from workbench.core.testing.conversations import Chain, chains
from workbench.core.testing.runner import RunOptions
from workbench.core.testing.selection import Selection
from workbench.core.testing.suite_rates import Suite

# As markers, these would change how a test runs, and `xfail` would make a failure green.
_OF_PYTEST = ("skip", "skipif", "xfail", "parametrize", "usefixtures", "filterwarnings", "timeout")


class _Conversation:
    """Cases that go on from each other, and so run together. Most stand alone."""

    def __init__(self, run: FolderRun, cases: Chain, read_by: FolderRun) -> None:
        self.run = run
        self.read_by = read_by  # of the path that pytest was given
        self.cases = cases
        self.results: list[CaseResult] = []


class _Projects:
    """What a session has read, and one run for each project, which lasts until the session ends."""

    def __init__(self, session: pytest.Session) -> None:
        self.session = session
        given = session.config.option
        self.options = RunOptions(
            given.casewright_env, record=given.casewright_record, replay=given.casewright_replay
        )
        self._runs: dict[Path, FolderRun] = {}
        self._scopes: dict[Path, dict[Path, list[tuple[_Conversation, int]]]] = {}
        self._markers: set[str] = set()
        self._rates: dict[tuple[FolderRun, Suite], SuiteRate] = {}

    @staticmethod
    def of(session: pytest.Session) -> "_Projects":
        if _PROJECTS not in session.stash:
            session.stash[_PROJECTS] = _Projects(session)
        return session.stash[_PROJECTS]

    def cases_in(self, file: Path, root: Path) -> list[tuple[_Conversation, int]]:
        """Raises ProblemsError once for each path that pytest was given."""
        inside = (path for path in (*reversed(file.parents), file) if path.is_relative_to(root))
        is_named = self.session.isinitpath
        is_whole = any(map(is_named, root.parents))
        scope = root if is_whole else next(filter(is_named, inside), root)
        if scope not in self._scopes:
            found = self._scopes[scope] = defaultdict(list)
            run = FolderRun(scope, self.options)
            self.session.config.add_cleanup(run.close)
            for chain in chains(run.cases):
                conversation = _Conversation(self._runs.setdefault(root, run), chain, run)
                for at, case in enumerate(chain):
                    found[root / case.file].append((conversation, at))
        return self._scopes[scope][file]

    def marker(self, name: str) -> pytest.MarkDecorator:
        if name not in self._markers:
            self._markers.add(name)
            self.session.config.addinivalue_line("markers", f"{name}: of Casewright cases")
        marker: pytest.MarkDecorator = getattr(pytest.mark, name)
        return marker

    def rate_of(self, failed: "CaseItem") -> SuiteRate | None:
        """If its suite has a minPassRate, the suite's other tests are run now, to find out."""
        run = failed.conversation.read_by
        tally = run.target.suite_tally()

        def suite_of(case: Case) -> Suite | None:
            return tally.suite_of(case.automation, case.suite, case.file)

        # Each of xdist's workers has only some of the results.
        if not (suite := suite_of(failed.case)) or hasattr(self.session.config, "workerinput"):
            return None
        if (run, suite) not in self._rates:
            items = (item for item in self.session.items if isinstance(item, CaseItem))
            own = {
                item.case.case_id: item
                for item in items
                if item.conversation.read_by is run and suite_of(item.case) == suite
            }
            is_thinned = len(own) < sum(suite_of(case) == suite for case in run.cases)
            for item in own.values():
                tally.add(item.result())
            (self._rates[run, suite],) = tally.judge(Selection(), run.target.within, is_thinned)
        return self._rates[run, suite]

    @cached_property
    def lengths(self) -> dict[_Conversation, int]:
        """How far each conversation must go for the tests that were selected."""
        items = (item for item in self.session.items if isinstance(item, CaseItem))
        return {item.conversation: item.at + 1 for item in sorted(items, key=lambda i: i.at)}


_PROJECTS = pytest.StashKey[_Projects]()


class ProjectFile(pytest.File):
    """Any YAML or CSV file of a project, so that a problem is met even where no case is."""

    def __init__(self, *, root: Path, **more: Any) -> None:
        super().__init__(**more)
        self.root = root

    def collect(self) -> Iterator[pytest.Item]:
        try:
            cases = _Projects.of(self.session).cases_in(self.path, self.root)
        except ProblemsError as error:
            lines = (
                f"{place(self.root, each.file, each.line)}: " * bool(each.file) + each.message
                for each in error.problems
            )
            raise self.CollectError("\n".join(lines)) from None
        for conversation, at in cases:
            name = conversation.cases[at].case_id
            yield CaseItem.from_parent(self, name=name, conversation=conversation, at=at)


class CaseItem(pytest.Item):
    """One case. It is skipped only if its file says so, and passes only as `passed`."""

    def __init__(self, *, conversation: _Conversation, at: int, **more: Any) -> None:
        super().__init__(**more)
        self.conversation, self.at = conversation, at
        cases, marker = conversation.cases, _Projects.of(self.session).marker
        for tag in cases[at].tags:
            name = re.sub(r"[^\w.+/-]", "_", tag)
            is_free = name[:1].isalnum() and name not in (*_OF_PYTEST, "xdist_group")
            self.add_marker(marker(name if is_free else f"tag_{name}"))
        if len(cases) > 1:
            group = f"{cases[0].automation}-{cases[0].case_id}"
            self.add_marker(marker("xdist_group")(re.sub(r"\W", "-", group)))
        if skipped := next((c for c in reversed(cases[: at + 1]) if c.skip is not None), None):
            after = "" if skipped is cases[at] else f"It goes on from {skipped.case_id}: "
            self.add_marker(pytest.mark.skip(reason=f"{after}{skipped.skip}"))

    @property
    def case(self) -> Case:
        return self.conversation.cases[self.at]

    def result(self) -> CaseResult:
        projects, conversation = _Projects.of(self.session), self.conversation
        if len(conversation.results) <= self.at:
            length = max(projects.lengths.get(conversation, 0), self.at + 1)
            conversation.results = list(conversation.run.results(conversation.cases[:length]))
        return conversation.results[self.at]

    def runtest(self) -> None:
        projects, result = _Projects.of(self.session), self.result()
        if result.verdict is not Verdict.PASSED:
            rate = projects.rate_of(self) if result.verdict is Verdict.FAILED else None
            if rate and rate.accepted:
                pytest.xfail(f"Failed: {result.message.rstrip('.')}. {rate.message}")
            root = self.conversation.run.target.root
            with redirect_stdout(StringIO()) as text:
                print_result(result, root, False, flags_again(projects.options))
                say(rate.message if rate else "")
            pytest.fail(text.getvalue().rstrip(), pytrace=False)
        for warning in result.warnings:
            self.warn(UserWarning(warning))

    def reportinfo(self) -> tuple[os.PathLike[str], int, str]:
        case = self.case
        return self.path, max(case.line - 1, 0), f"{case.automation} / {case.case_id}"
