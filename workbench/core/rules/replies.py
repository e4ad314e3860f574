"""What a model wrote: how it ended, which of it was thinking, and calls that nobody parsed."""

import re
from collections.abc import Iterable
from functools import lru_cache

from workbench.core.language.values import Value, as_text
from workbench.core.model.effects import CannotRun

# Gateways hand on each provider's own word, in its own letter case.
_REPLY_ENDINGS = ("stop", "stop_sequence", "eos", "eos_token", "end_turn", "complete", "completed")
_CALL_ENDINGS = ("tool_calls", "tool_call", "tool_use", "function_call")
_CAUSES = {
    "length": "was cut off at its token limit",
    "max_tokens": "was cut off at its token limit",
    "max_output_tokens": "was cut off at its token limit",
    "content_filter": "was stopped by a content filter",
    "error": "broke off: the server failed in the middle of its reply",
}

_THINK = r"(?:\w+[:|])?(?:think|thinking|thought|reasoning)"
# Each opening with its closing.
_THOUGHTS = (
    (rf"<{_THINK}>", rf"</{_THINK}>"),
    (r"\[THINK\]", r"\[/THINK\]"),
    ("◁think▷", "◁/think▷"),
    (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),
    (r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),
    (r"<\|inner_prefix\|>", r"<\|inner_suffix\|>"),
    (r"<\|channel>", r"<channel\|>"),
    (
        r"(?:<\|start\|>assistant)?<\|channel\|>analysis<\|message\|>",
        r"<\|end\|>(?:<\|start\|>assistant)?(?:<\|channel\|>final<\|message\|>)?",
    ),
)
# A tag in backquotes is only spoken of.
_OPENING = re.compile("(?<!`)(?:" + "|".join(f"({each})" for each, _ in _THOUGHTS) + ")", re.I)
_CLOSINGS = tuple(re.compile(each, re.I) for _, each in _THOUGHTS)
# Some chat templates open the thought themselves, so the text has only its end.
_LONE_CLOSING = re.compile(r"(?<!`)</(?:\w+[:|])?think>|<\|END_THINKING\|>|assistantfinal")

_CALL_TOKEN = (
    r"(?:<[^<>\s]{0,24}(?:tool|function|invoke|python_tag|action_start|start_action)"
    r"|\[TOOL_(?:CALLS?|REQUEST)\]|```tool|functools\[)"
)
_NAME_KEY = r"\b(?:(?:tool|function|recipient)_?name|name|tool|function|action|call)"
_INPUTS_KEY = re.compile(
    r"(?:\b|_)(?:arguments|args|parameters|params|inputs?)[\"'*]*\s*:", re.IGNORECASE
)


def check_ending(ending: Value, speaker: str = "The model") -> None:
    """Raises CannotRun, unless no ending is given or it is known to mean a whole reply."""
    word = "" if ending is None else as_text(ending)
    if word and word.lower() not in _REPLY_ENDINGS + _CALL_ENDINGS:
        cause = _CAUSES.get(word.lower(), "did not end in a way that is known to be whole")
        raise CannotRun(f"{speaker}'s reply {cause} (finish_reason {word[:100]}).")


def is_calling(ending: Value) -> bool:
    return isinstance(ending, str) and ending.lower() in _CALL_ENDINGS


def split_thoughts(text: str) -> tuple[str, str, bool]:
    """What was said aloud, what was thought, and whether every thought came to its end."""
    said: list[str] = []
    thought: list[str] = []
    at, is_finished = 0, True
    first, lone = _OPENING.search(text), _LONE_CLOSING.search(text)
    if lone and not (first and first.start() < lone.start()):
        thought.append(text[: lone.start()])
        at = lone.end()
    while opening := _OPENING.search(text, at):
        closing = _CLOSINGS[(opening.lastindex or 1) - 1].search(text, opening.end())
        said.append(text[at : opening.start()])
        thought.append(text[opening.end() : closing.start() if closing else None])
        at, is_finished = closing.end() if closing else len(text), closing is not None
    return "".join([*said, text[at:]]).strip(), "".join(thought).strip(), is_finished


def without_thinking(text: str) -> str:
    return split_thoughts(text)[0]


def spoken(text: str, has_calls: bool, thought_apart: bool, speaker: str = "The model") -> str:
    """The text that a person would see. Raises CannotRun if its thinking came to nothing.

    A server that takes thoughts out of the text does so with unfinished ones too, so thinking
    that is followed by neither words nor a call counts as unfinished.
    """
    said, thought, is_finished = split_thoughts(text)
    if not is_finished or ((thought or thought_apart) and not (said or has_calls)):
        raise CannotRun(f"{speaker} left its thought unfinished, so its reply is not whole.")
    return said


def check_no_written_call(text: str, tools: Iterable[str], speaker: str = "The model") -> None:
    """Raises CannotRun for a call of one of these tools, in any model's format, left as text."""
    names = tuple(tools)
    if not names:
        return
    plain, named = _written_calls(names)
    found = plain.search(text) or (_INPUTS_KEY.search(text) and named.search(text))
    if found:
        name = next(filter(None, found.groups()))
        raise CannotRun(
            f"{speaker} wrote a call of {name} as text, so it was not made. The model's server "
            "lacks a tool parser for this model: turn one on, such as vLLM's --tool-call-parser "
            f"or llama.cpp's --jinja. The text: {text[found.start() :][:200]}"
        )


@lru_cache(256)
def _written_calls(tools: tuple[str, ...]) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """What is a call by itself, and what is one if the text also gives inputs."""
    spellings = ("[-_.]".join(map(re.escape, re.split("[-_.]", tool))) for tool in tools)
    name = rf"(?<![\w-])({'|'.join(spellings)})(?![\w-])"
    module = r"(?:(?:functions|tools|default_api)\.)?"
    forms = (
        rf"{_CALL_TOKEN}.{{0,120}}?(?<!\w ){name}",  # after a token, and not inside a sentence
        rf"\bto={module}{name}",
        rf"<{name}(?:\s*/?>|\s+\w+=)",
        rf"(?<!\w `){name}\(\s*(?:\w+\s*=|\{{)",
        rf"(?:^|\[|print\(){module}{name}\(\s*[)\"'\d]",
        rf"{name}(?:\[ARGS\])?\s*(?:```json\s*)?\{{\s*[\"}}]",
        rf"\{{\s*\"(?:name|tool|function)\"\s*:\s*\"{name}\"\s*\}}",
    )
    keyed = rf"{_NAME_KEY}[\"'*]*\s*:[\s*]*[\"']?{module}{name}(?:[\"']|\s*$)"
    flags = re.IGNORECASE | re.DOTALL | re.MULTILINE
    return re.compile("|".join(forms), flags), re.compile(keyed, flags)
