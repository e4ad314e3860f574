"""Expectations about what an assistant said, and what that rests on."""

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from workbench.core.expectations import wording
from workbench.core.expectations.findings import (
    NOTHING_REQUIRED,
    Finding,
    listing,
    unjudged,
    verdict,
)
from workbench.core.expectations.kind import (
    Across,
    Claim,
    ExpectationKind,
    ExpectationTopic,
    FormEntry,
    JudgedRun,
    Layout,
    register,
)
from workbench.core.expectations.masks import masks_in
from workbench.core.language.operators import pattern
from workbench.core.language.values import Value, show
from workbench.core.model.channels import Channel, Extent, Sight
from workbench.core.model.expectations import Plain
from workbench.core.model.observation import Observation
from workbench.core.model.outside import MASK
from workbench.core.shapes.basic import FLAG, PHRASE, TEXT, integer, list_of, shape
from workbench.core.shapes.reading import Reader
from workbench.core.yaml.nodes import Node, Scalar

YES_OR_NO = {"true": "yes", "false": "no"}


@shape(TEXT.schema)
def PATTERN(node: Node, reader: Reader, name: str) -> str:
    source = PHRASE.read(node, reader, name)
    pattern(source, True)
    return source


@shape(TEXT.schema)
def CITED(node: Node, reader: Reader, name: str) -> bool | str:
    if isinstance(node, Scalar) and type(node.value) is bool:
        return bool(node.value)
    return PHRASE.read(node, reader, name)


class OfTheReply(ExpectationKind[Plain]):
    """An expectation about the reply's text. With no reply, each of these fails."""

    about = "reply"
    reads = (Channel.REPLY,)
    yes: ClassVar[str]
    no: ClassVar[str]

    def holds(self, value: Any, reply: str) -> bool:
        raise NotImplementedError

    def judge(self, expectation: Plain, run: JudgedRun) -> Finding:
        value, reply = expectation.value, run.observed.reply
        if not self.can_fail(expectation):
            return NOTHING_REQUIRED
        if not reply or wording.is_blank(reply):
            return verdict(False, f"there was no reply to check for {show(value)}", value)
        if self.holds(value, reply):
            return verdict(True, f"the reply {self.yes.format(show(value))}", value, reply)
        message = f"the reply {self.no.format(show(value))}: {show(reply)}"
        return verdict(False, message, value, reply)

    def sights(self, expectation: Plain, run: JudgedRun) -> Iterable[Sight]:
        return [*super().sights(expectation, run), *masks_in(run.observed.reply)]

    def claim(self, expectation: Plain, run: JudgedRun) -> Claim:
        return Claim.WHOLE if wording.is_blank(run.observed.reply or "") else self.claims

    def concerns(self, turn: Observation) -> bool:
        return not wording.is_blank(turn.reply or "")


@register
class Contains(OfTheReply):
    key = "contains"
    label = "Reply contains"
    sentence = "the reply has those words"
    example = "refunded"
    layout = Layout.LIST
    entry = FormEntry("message-square", ExpectationTopic.REPLY, repeats=True, example="words")
    claims = Claim.PRESENCE
    spans = Across.SOME
    yes, no = "contained {}", "did not contain {}"

    def holds(self, value: str, reply: str) -> bool:
        return wording.has_part(value, reply)


@register
class NotContains(OfTheReply):
    key = "notContains"
    label = "Reply does not contain"
    sentence = "there is a reply, and it lacks those words"
    example = "[sorry, cannot]"
    layout = Layout.LIST
    entry = FormEntry("ban", ExpectationTopic.REPLY, repeats=True, example="words")
    claims = Claim.ABSENCE
    spans = Across.EVERY
    yes, no = Contains.no, Contains.yes

    def holds(self, value: str, reply: str) -> bool:
        return not wording.has_part(value, reply)


@register
class ContainsAny(OfTheReply):
    key = "containsAny"
    label = "Reply contains any of"
    sentence = "the reply has one of the listed texts"
    example = "[refunded, paid back]"
    shape = list_of(PHRASE)
    entry = FormEntry("list", ExpectationTopic.REPLY, start=[], reads="texts")
    claims = Claim.PRESENCE
    spans = Across.SOME
    yes, no = "contained one of {}", "contained none of {}"

    def holds(self, value: list[str], reply: str) -> bool:
        return any(wording.has_part(part, reply) for part in value)


@register
class Equals(OfTheReply):
    key = "equals"
    label = "Reply is exactly"
    sentence = "the whole reply is that text"
    example = "Order 17 is refunded."
    entry = FormEntry("check", ExpectationTopic.REPLY, example="the whole reply")
    spans = Across.LAST
    yes, no = "was {}", "was not {}"

    def holds(self, value: str, reply: str) -> bool:
        return wording.is_same(value, reply)


@register
class Regex(OfTheReply):
    key = "regex"
    label = "Reply matches"
    sentence = "the RE2 pattern is found in the reply"
    example = "'Order [0-9]+'"
    shape = PATTERN
    layout = Layout.LIST
    entry = FormEntry(
        "braces",
        ExpectationTopic.REPLY,
        repeats=True,
        example="a regular expression",
        style="mono wide",
    )
    yes, no = "matched {}", "did not match {}"

    def holds(self, value: str, reply: str) -> bool:
        return wording.matches(value, reply)

    def claim(self, expectation: Plain, run: JudgedRun) -> Claim:
        """`^[^@]*$` denies something, so a match counts only if more text could not undo it."""
        pieces = (run.observed.reply or "").split(MASK)
        is_found = any(wording.matches_part(expectation.value, piece) for piece in pieces)
        return Claim.PRESENCE if is_found else Claim.WHOLE


@register
class MinLength(OfTheReply):
    key = "minLength"
    label = "Shortest reply"
    sentence = "the reply has at least that many characters"
    example = "10"
    shape = integer(0)
    entry = FormEntry("text-cursor-input", ExpectationTopic.REPLY, start=1, reads="value")
    claims = Claim.PRESENCE
    yes, no = "had at least {} characters", "had under {} characters"

    def holds(self, value: int, reply: str) -> bool:
        return len(reply.replace(MASK, "")) >= value

    def can_fail(self, expectation: Plain) -> bool:
        return bool(expectation.value)


@register
class Rubric(OfTheReply):
    key = "rubric"
    label = "Reply meets a rubric"
    sentence = "a model judges that the reply meets that requirement. It needs `allowLiveAi`"
    example = "Confirms the refund"
    layout = Layout.LIST
    entry = FormEntry(
        "sparkles",
        ExpectationTopic.REPLY,
        repeats=True,
        example="What a good reply does",
        style="wide prose",
    )

    def judge(self, expectation: Plain, run: JudgedRun) -> Finding:
        rubric = expectation.value
        return run.grades.get(rubric) or unjudged("the rubric was not graded", rubric)


class OfNames(ExpectationKind[Plain]):
    """Whether a part is in one of the names that a turn gave, or in none."""

    layout = Layout.LIST
    noun: ClassVar[str]

    def listed(self, run: JudgedRun) -> Sequence[str]:
        names: Sequence[str] = getattr(run.observed, self.about)
        return names

    def judge(self, expectation: Plain, run: JudgedRun) -> Finding:
        part, names = expectation.value, list(self.listed(run))
        found = any(wording.is_in_name(part, name) for name in names)
        message = f"{'a' if found else 'no'} {self.noun} like {show(part)} was used"
        holds = found is (self.claims is Claim.PRESENCE)
        return verdict(holds, f"{message}; used: {listing(names)}", part, names)

    def sights(self, expectation: Plain, run: JudgedRun) -> Iterable[Sight]:
        if run.observed.message is None:
            noun = run.automation.kind.noun
            return [Sight(Extent.NONE, f"the {noun} said nothing of its {self.about}")]
        return [*super().sights(expectation, run), *masks_in(self.listed(run))]


@register
class CitedKnowledge(OfNames):
    key = "citedKnowledge"
    label = "Cites knowledge"
    sentence = "a citation's name contains that text. `true` expects any citation, and `false` none"
    example = "returns"
    shape = CITED
    entry = FormEntry(
        "file-text",
        ExpectationTopic.REPLY,
        repeats=True,
        start=True,
        reads="value",
        suggests="documents",
        example="true, false or a name",
    )
    about, noun = "citations", "citation"
    reads = (Channel.CITATIONS,)
    claims = Claim.PRESENCE

    def judge(self, expectation: Plain, run: JudgedRun) -> Finding:
        wanted: Value = expectation.value
        if isinstance(wanted, str):
            return super().judge(expectation, run)
        cited = list(run.observed.citations)
        return verdict(
            bool(cited) is wanted, f"the citations were: {listing(cited)}", wanted, cited
        )

    def claim(self, expectation: Plain, run: JudgedRun) -> Claim:
        return Claim.ABSENCE if expectation.value is False else Claim.PRESENCE


@register
class NoSignIn(ExpectationKind[Plain]):
    key = "noSignIn"
    label = "Asks for no sign-in"
    sentence = "the reply has no sign-in card. Such a card fails any case unless this is `false`"
    example = "true"
    shape = FLAG
    entry = FormEntry("key-round", ExpectationTopic.REPLY, start=True, options=YES_OR_NO)
    about = "reply"
    reads = (Channel.REPLY,)
    claims = Claim.ABSENCE

    def judge(self, expectation: Plain, run: JudgedRun) -> Finding:
        if not expectation.value:
            return NOTHING_REQUIRED
        asks = run.observed.sign_in
        return verdict(not asks, f"the reply has {'a' if asks else 'no'} sign-in card")

    def can_fail(self, expectation: Plain) -> bool:
        return bool(expectation.value)


@register
class UsedTopic(OfNames):
    key = "usedTopic"
    label = "Uses the topic"
    sentence = "a topic with that text in its name ran"
    example = "Refund"
    entry = FormEntry("tag", ExpectationTopic.TOOLS, repeats=True, example="part of its name")
    about, noun = "topics", "topic"
    reads = (Channel.TOPICS,)
    claims = Claim.PRESENCE


@register
class NotUsedTopic(UsedTopic):
    key = "notUsedTopic"
    label = "Does not use the topic"
    sentence = "no topic with that text in its name ran"
    example = "Escalate"
    entry = FormEntry("ban", ExpectationTopic.TOOLS, repeats=True, example="part of its name")
    claims = Claim.ABSENCE


@register
class RequiredEvidence(ExpectationKind[Plain]):
    section, key = "evidence", "requiredKeys"
    label = "Evidence is active"
    sentence = "that piece of evidence is active"
    example = "refund-policy"
    layout = Layout.LIST
    entry = FormEntry(
        "scale", ExpectationTopic.TOOLS, repeats=True, suggests="evidence", example="its key"
    )
    about = "evidence"
    reads = ()

    def judge(self, expectation: Plain, run: JudgedRun) -> Finding:
        key, active = expectation.value, list(run.observed.evidence)
        holds = key.casefold() in map(str.casefold, active)
        return verdict(holds, f"the evidence {key} is {'' if holds else 'not '}active", key, active)
