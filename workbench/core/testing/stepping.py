"""Where a case's steps come from: its file, or its simulated user."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from workbench.core.assistants.playing import UserPlayer
from workbench.core.language.wording import count
from workbench.core.model.cases import Case, CaseStep, Response
from workbench.core.model.observation import Observation, Usage
from workbench.core.model.results import ALL_TURNS, Row, RowStatus, UserTurn
from workbench.core.testing.chatting import SandboxChat
from workbench.core.testing.judge import excuses_errors


class UserSteps:
    """The steps of a case that has a `user`. Each must be taken before the next is asked for."""

    def __init__(self, case: Case, chat: SandboxChat) -> None:
        assert case.user
        self.case, self.user, self.chat = case, case.user, chat
        self.player = UserPlayer(chat.sandbox.project, case.user, chat.sandbox.outside)
        self.turns: list[UserTurn] = []
        self.rows: list[Row] = []

    @property
    def usages(self) -> list[Usage | None]:
        return self.player.usages

    def __iter__(self) -> Iterator[CaseStep]:
        (given,), talk = self.case.steps, self.chat.conversation
        assert talk
        step, opening = given, given.input.message
        while message := opening or self.player.speak():
            if len(self.turns) == self.user.max_turns:
                self.rows.append(self._overrun(message))
                return
            self.turns.append(UserTurn(is_played=not opening))
            yield replace(step, input=replace(given.input, message=message))
            answers, approvals = talk.unused
            self.turns[-1] = UserTurn(
                not opening,
                _spent(given.answers, step.answers, answers),
                _spent(given.approvals, step.approvals, approvals),
            )
            step, opening = replace(step, answers=answers, approvals=approvals), None
            if self._has_failed(observed := self.chat.turns[-1]):
                return
            self.player.hear(observed)

    def _has_failed(self, observed: Observation) -> bool:
        """An error that nobody expects has failed the case, so more turns would only cost."""
        return bool(observed.errors) and not excuses_errors(self.case.overall, is_last=False)

    def _overrun(self, message: str) -> Row:
        most = self.user.max_turns
        said = f"the simulated user was not done after {count(most, 'turn')}, its maxTurns"
        hint = "its next message was not sent"
        return Row(
            "user.maxTurns",
            RowStatus.FAIL,
            said,
            most,
            message,
            hint,
            (),
            self.user.line,
            ALL_TURNS,
        )


def _spent(
    written: Sequence[Response], before: Sequence[Response], after: Sequence[Response]
) -> tuple[int, ...]:
    """The places of those that a turn used. Of equal entries the first is used first."""

    def places(left: Sequence[Response]) -> set[int]:
        return {
            at for at, each in enumerate(written) if written[at:].count(each) <= left.count(each)
        }

    return tuple(sorted(places(before) - places(after)))
