"""The manual is held against the product: its examples, links, commands, routes and variables."""

import re
from pathlib import Path

import pytest
import typer
from django.core.management import get_commands, load_command_class

from workbench.api.urls import urlpatterns
from workbench.cli.main import command_line
from workbench.core.formats.validation import validate
from workbench.core.testing.runner import RunOptions, run_suite
from workbench.mcp import catalogue

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
FLAG = re.compile(r"(?<![\w-])--?[a-z][\w-]*")
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def commands_under(command, name=""):
    yield name, {flag for each in command.params for flag in each.opts if flag.startswith("-")}
    for word, inner in getattr(command, "commands", {}).items():
        yield from commands_under(inner, f"{name} {word}".strip())


COMMANDS = dict(commands_under(typer.main.get_command(command_line())))
GROUPS = {name.rpartition(" ")[0] for name in COMMANDS}


def manage_flags(name):
    parser = load_command_class(get_commands()[name], name).create_parser("casewright", name)
    return set(FLAG.findall(parser.format_help()))


def spans(text):
    found = re.findall(r"(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)", BLOCK.sub("", text), re.DOTALL)
    return [" ".join(span.split()) for _, span in found]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_files_in_the_manual_form_a_green_project():
    """`# path` on a block's first line makes it a file. The tutorial has a project of its own."""
    text = "\n".join(page.read_text() for page in PAGES if page.name != "tutorial.md")
    blocks = re.findall(r"```(?:yaml|csv)\n# (\S+\.(?:yaml|csv))\n(.*?)```", text, re.DOTALL)
    project, cases, problems = validate({path: content.encode() for path, content in blocks})
    assert problems == []
    results = list(run_suite(project, cases, RunOptions()))
    assert len(results) >= 3
    assert [(r.case_id, r.message) for r in results if r.verdict != "passed"] == []


def test_the_python_example_runs(monkeypatch):
    monkeypatch.chdir(ROOT)
    (example,) = re.findall(r"```python\n(.*?)```", (DOCS / "python.md").read_text(), re.DOTALL)
    names = {}
    exec(example, names)
    assert names["observed"].rules


@each_page
def test_links_and_their_anchors_lead_somewhere(page):
    dead = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            dead.append((path, anchor))
    assert dead == []


def test_the_index_lists_every_page():
    listed = set(re.findall(r"\]\(([\w-]+\.md)", (DOCS / "README.md").read_text()))
    assert listed == {page.name for page in DOCS.glob("*.md")} - {"README.md"}


def test_the_files_that_the_architecture_names_exist():
    named = [
        span
        for span in spans((DOCS / "architecture.md").read_text())
        if re.fullmatch(r"[\w/]+(\.py|/)", span)
    ]
    folders = [ROOT / folder for folder in ("workbench", "tests", "templates", "static")]
    paths = [
        f"{path}/" if path.is_dir() else str(path)
        for folder in folders
        for path in (folder, *folder.rglob("*"))
    ]
    assert named
    assert [name for name in named if not any(p.endswith(f"/{name}") for p in paths)] == []


@each_page
def test_the_commands_and_flags_that_a_page_shows_exist(page):
    text = page.read_text()
    shell = [block for language, block in BLOCK.findall(text) if language in ("sh", "console")]
    lines = "\n".join([*spans(text), *shell]).replace("\\\n", " ")
    wrong = []
    for typed in re.findall(r"(?:^|[$(]|\w=\S+) *casewright ([^|#&;)\n]+)", lines, re.MULTILINE):
        words = [word for word in typed.split() if word != "…"]
        name = next(n for n in (" ".join(words[:size]) for size in (2, 1, 0)) if n in COMMANDS)
        known, rest = COMMANDS[name] | {"--help"}, words[len(name.split()) :]
        if name == "manage" and rest and not rest[0].isupper():
            exists = rest[0] in get_commands()
            known = manage_flags(rest[0]) if exists else known
        else:
            exists = name not in GROUPS or not rest or rest[0].startswith("-")
        if not exists or set(FLAG.findall(typed)) - known:
            wrong.append(typed)
    assert wrong == []


@pytest.mark.parametrize("name", sorted(COMMANDS.keys() - GROUPS))
def test_the_reference_has_each_command_with_its_flags_and_no_others(name):
    reference = (DOCS / "cli.md").read_text()
    rows = re.findall(rf"^\| `{name}[ `].*", reference, re.MULTILINE)
    sections = [
        section
        for section in reference.split("\n## ")
        if name in section.partition("\n")[0].split(", ")
    ]
    assert rows
    assert set(FLAG.findall("\n".join(rows))) <= COMMANDS[name]
    hidden = {"--url"} if name == "login" else set()
    assert COMMANDS[name] - set(FLAG.findall("\n".join(rows + sections))) <= {"--json", *hidden}


def test_every_command_of_the_server_is_documented_with_its_flags():
    ours = [name for name, owner in get_commands().items() if owner.startswith("workbench")]
    # --json is described once for all, and the others are Django's.
    everyones = manage_flags("diffsettings") | {"--json", "--noinput", "--skip-checks"}
    assert ours
    for name in ours:
        lines = re.findall(rf".*(?:`|manage ){name}\b.*", MANUAL)
        own = manage_flags(name) - everyones
        assert lines, name
        assert own - set(FLAG.findall("\n".join(lines))) == set(), name


def test_every_route_and_method_is_documented():
    documented = set()
    for span in spans(MANUAL):
        if found := re.fullmatch(r"((?:[A-Z]+,? )+)(?:/api/v1/)?([\w{}/-]+)(\?.*)?", span):
            route = re.sub(r"{\w+}", "{}", found[2])
            documented |= {(method, route) for method in re.findall(r"\w+", found[1])}
    served = {
        (method, re.sub(r"<[\w:]+>", "{}", str(each.pattern)))
        for each in urlpatterns
        for method in ("GET", "POST", "PUT", "PATCH", "DELETE")
        if not each.name and hasattr(getattr(each.callback, "view_class", None), method.lower())
    }
    assert len(served) > 50
    assert served - documented == set()
    assert documented - served - {("GET", "/healthz")} == set()


def test_every_mcp_tool_is_documented():
    assert catalogue.TOOLS.keys() - set(spans(MANUAL)) == set()


def test_the_environment_variables_that_are_read_are_those_documented():
    source = "\n".join(path.read_text() for path in (ROOT / "workbench").rglob("*.py"))
    ours = re.compile(r"\bCASEWRIGHT_[A-Z_]*[A-Z]\b")
    read = {*ours.findall(source), *re.findall(r'environ\.get\(\s*"(\w+)"', source)}
    assert {name for name in read if not re.search(rf"\b{name}\b", MANUAL)} == set()
    assert set(ours.findall(MANUAL)) - read == {"CASEWRIGHT_CHROMIUM"}
