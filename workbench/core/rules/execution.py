"""The state of one execution of a rule set, shared with the rule sets that it runs."""

from datetime import datetime

from workbench.core.language.codec import to_json
from workbench.core.language.keys import merged, read, write
from workbench.core.language.scope import Scope
from workbench.core.language.values import Context, Value, same
from workbench.core.model.effects import Effects
from workbench.core.model.observation import Entry
from workbench.core.model.project import Project
from workbench.core.rules.tracing import Tracer


class Failed(Exception):
    """The run ends here, in the state `failed`, with these errors."""


class Execution(Scope):
    __slots__ = (
        "answers",
        "calls_left",
        "derived",
        "effects",
        "journal",
        "prefix",
        "project",
        "rule",
        "rules",
        "tracer",
        "writers",
    )

    def __init__(
        self, project: Project, effects: Effects, max_calls: int, tracer: Tracer | None
    ) -> None:
        super().__init__({}, project.zone)
        self.project = project
        self.effects = effects
        self.tracer = tracer
        self.calls_left = max_calls
        self.prefix = ""  # `season/` while a nested rule set runs
        self.rule = ""
        self.rules: list[str] = []
        self.derived: list[str] = []
        self.writers: dict[str, str] = {}
        self.journal: list[Entry] = []
        self.answers: dict[tuple[str, str, bytes], bool] = {}

    def now(self) -> datetime:
        return self.effects.now()

    def ask(self, key: str, question: str, value: Value) -> bool:
        """Asked once: inference reads a condition many times, and a model may change its mind."""
        asked = (key, question, to_json(value))
        if asked not in self.answers:
            answer = self.effects.ask_model(key, question, value)
            self.journal.append(answer)
            self.answers[asked] = answer.matches
        return self.answers[asked]

    def set(self, key: str, value: Value) -> None:
        before = read(self.context, key) if "." in key else self.context.get(key)
        write(self.context, key, value)
        self.writers[key] = self.rule
        is_new = before is None and value is not None and key not in self.derived
        if is_new:
            self.derived.append(key)
        if self.tracer and not same(before, value):
            self.tracer.changed(key, before, value, is_new)

    def merge(self, outputs: Context) -> None:
        for key, value in outputs.items():
            held = self.context.get(key)
            whole = merged(held, value) if type(held) is dict and type(value) is dict else value
            self.set(key, self.own(whole))

    def note(self, sentence: str) -> None:
        if self.tracer:
            self.tracer.note(sentence)
