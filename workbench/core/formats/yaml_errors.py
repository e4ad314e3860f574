"""What the YAML parser could not read, as a cause and a remedy."""

import re

import yaml

from workbench.core.formats.limits import MAX_DEPTH
from workbench.core.formats.text import FileFault

Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
TOO_DEEP = f"This is nested too deeply; the limit is {MAX_DEPTH} levels."
_FENCE = "```"
_QUOTED_OR_COMMENT = re.compile(
    r'"(?:[^"\\\n]|\\.)*"?|(?<![^\s,{\[])(//.*|/\*(?s:.*?)(?:\*/|\Z))',
)


def syntax_fault(error: yaml.MarkedYAMLError, text: str) -> FileFault:
    lines = text.splitlines() or [""]
    mark, problem = error.problem_mark, error.problem or ""
    if error.context_mark and mark and (mark.line >= len(lines) or "':'" in problem):
        mark = error.context_mark
    number = min(mark.line if mark else 0, len(lines) - 1)
    line = lines[number]
    if "nesting depth" in problem:  # libyaml's look-ahead met its own limit before ours
        return FileFault(number + 1, TOO_DEEP)
    if pasted := _fence(lines, number) or _comment(lines, _line_of(error)):
        return pasted
    if "\t" in line[: len(line) - len(line.lstrip())]:
        remedy = "Indent with spaces, not tabs."
    elif "\xa0" in "".join(lines[max(number - 1, 0) : number + 1]):
        remedy = "Replace the no-break space here or on the line above with an ordinary one."
    elif "mapping values" in problem:
        remedy = "Check the indentation, and put quotes round text that has a colon in it."
    elif "flow" in (error.context or "") and error.context_mark:
        remedy = f"Check the brackets and commas from line {error.context_mark.line + 1} on."
    else:
        remedy = "Check the indentation and the quotes."
    return FileFault(
        number + 1, f"This is not valid YAML: {problem}, in `{line.strip()[:80]}`. {remedy}"
    )


def _fence(lines: list[str], stopped: int) -> FileFault | None:
    """An indented one that the parser got past is part of some text."""
    for at, line in enumerate([*lines[:stopped], lines[stopped].lstrip()], 1):
        if line.startswith(_FENCE):
            return FileFault(
                at,
                "This is not valid YAML: it is in a Markdown code fence. "
                f"Remove the {_FENCE} lines, and any text outside them.",
            )
    return None


def _comment(lines: list[str], stopped: int) -> FileFault | None:
    """Slashes may be text, so they are blamed only if the parser gets further without them."""
    text = "\n".join(lines)
    end = sum(len(line) + 1 for line in lines[: stopped + 1])
    starts = [found.start() for found in _QUOTED_OR_COMMENT.finditer(text, 0, end) if found[1]]
    if not starts:
        return None
    without = _QUOTED_OR_COMMENT.sub(
        lambda found: "\n" * found[0].count("\n") if found[1] else found[0], text
    )
    if not _gets_past(without, stopped):
        return None
    return FileFault(
        text.count("\n", 0, starts[-1]) + 1,
        "This is not valid YAML: // and /* */ are not its comments. "
        "Start each comment with #, or remove it.",
    )


def _gets_past(text: str, line: int) -> bool:
    try:
        for event in yaml.parse(text, Parser):
            if event.start_mark and event.start_mark.line > line:
                break
    except yaml.MarkedYAMLError as error:
        return _line_of(error) > line
    except yaml.YAMLError:
        return False
    return True


def _line_of(error: yaml.MarkedYAMLError) -> int:
    return error.problem_mark.line if error.problem_mark else 0
