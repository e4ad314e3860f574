"""A collection in a case's fixtures: its records written out, or the file that holds them."""

from workbench.core.expectations.values import RECORD
from workbench.core.formats.folder import escape_fault
from workbench.core.formats.layout import KINDS, is_recording
from workbench.core.language.values import Context
from workbench.core.language.wording import suggest
from workbench.core.model.problems import Problem
from workbench.core.model.project import RECORDS_FOLDER
from workbench.core.shapes.basic import TEXT, Form, list_of, shape
from workbench.core.shapes.reading import Reader, Reported
from workbench.core.text import FileFault
from workbench.core.yaml.nodes import Map, Node, Scalar

_RECORDS = list_of(RECORD)
_IN_A_FILE = Form("a file of records", {"file": TEXT}, ("file",))


def may_hold_records(path: str) -> bool:
    if not path.lower().endswith(".json") or is_recording(path):
        return False
    parts = path.split("/")
    is_own = len(parts) > 2 and parts[0] in KINDS and parts[2] != "evidence"
    return is_own or path.startswith(f"{RECORDS_FOLDER}/")


def file_named(node: Node) -> str | None:
    """The name in `{file: NAME}`."""
    is_named = isinstance(node, Map) and node.entries.keys() == {"file"}
    name = node.entries["file"] if isinstance(node, Map) and is_named else None
    return name.text.removeprefix("./") if isinstance(name, Scalar) else None


def written_name(path: str) -> str:
    """The name that finds that file from any case of its automation."""
    return path.split("/", 1 if path.startswith(f"{RECORDS_FOLDER}/") else 2)[-1]


@shape({"anyOf": [_IN_A_FILE.schema, _RECORDS.schema]})
def COLLECTION(node: Node, reader: Reader, name: str) -> list[Context] | str:
    """The records, or the path of their file in the project."""
    if (wanted := file_named(node)) is None:
        return list(_RECORDS.read(node, reader, name))
    if not wanted.lower().endswith(".json"):
        raise FileFault(
            node.line,
            f'A file of records is JSON, such as orders.json, but this is "{wanted}". '
            'For one record whose only field is "file", put it in a list.',
        )
    folders = _folders(reader)
    where = f"It is looked for in {', '.join(folders)}."
    if fault := escape_fault(wanted):
        raise FileFault(node.line, f"{fault.partition('. Write')[0]}. {where}")
    path = next((each + wanted for each in folders if each + wanted in reader.record_files), None)
    if path is None:
        near = (p.removeprefix(f) for f in folders for p in reader.record_files if p.startswith(f))
        raise FileFault(node.line, f'There is no file "{wanted}". {where}{suggest(wanted, near)}')
    if isinstance(content := reader.record_files[path].content, FileFault):
        reader.problems.append(Problem(path, content.line, str(content)))
        raise Reported
    return path


def _folders(reader: Reader) -> list[str]:
    """From the case's own up to its automation's, and then the project's."""
    parts = reader.file.split("/")[:-1] or [*reader.folder.split("/"), "tests"]
    return [
        *("/".join(parts[:end]) + "/" for end in range(len(parts), 1, -1)),
        f"{RECORDS_FOLDER}/",
    ]
