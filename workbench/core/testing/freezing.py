"""Save as test, for a simulated user: what it said becomes a case's steps."""

import re

from msgspec.structs import replace

from workbench.core.model.cases import Case, CaseStep
from workbench.core.model.observation import Observation
from workbench.core.model.outside import MASK
from workbench.core.model.problems import Problem, ProblemsError
from workbench.core.model.results import CaseResult, UserTurn, Verdict
from workbench.core.testing.tokens import UNIQUE, has_token

_TOKEN = re.compile(r"\bu[0-9a-f]{12}\b")


def can_freeze(result: CaseResult) -> bool:
    """A failure can be: that is how it is kept until it is mended."""
    return bool(result.user_turns) and result.verdict not in (Verdict.ERROR, Verdict.SKIPPED)


def freeze(case: Case, result: CaseResult, case_id: str) -> Case:
    """The same case and expectations, with each turn's message, answers and approvals written."""
    if case.user is None:
        raise _refusal(
            f"{case.case_id} has no simulated user, so its messages are written already."
        )
    if not can_freeze(result):
        raise _refusal(f"That run did not finish, so there is nothing to save: {result.message}")
    (given,), is_unique = case.steps, has_token([case])

    def step(observed: Observation, turn: UserTurn) -> CaseStep:
        message = (observed.message if turn.is_played else given.input.message) or ""
        if turn.is_played and MASK in message:
            raise _refusal("The user said a secret, which is masked, so it cannot be said again.")
        return CaseStep(
            replace(given.input, message=_TOKEN.sub(UNIQUE, message) if is_unique else message),
            answers=tuple(given.answers[at] for at in turn.answers),
            approvals=tuple(given.approvals[at] for at in turn.approvals),
        )

    steps = tuple(map(step, result.turns, result.user_turns))
    return replace(case, case_id=case_id, steps=steps, user=None, replay=False)


def _refusal(message: str) -> ProblemsError:
    return ProblemsError([Problem("", 0, message)])
