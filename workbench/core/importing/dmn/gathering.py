"""Pairs models with their test files, and names what is made of them."""

import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from workbench.core.formats.layout import owner_of
from workbench.core.formats.project_shapes import NAME_PATTERN
from workbench.core.importing.dmn.cases import case_of
from workbench.core.importing.dmn.elements import Element, Unsupported, read_xml
from workbench.core.importing.dmn.models import Model, name_of
from workbench.core.importing.dmn.translating import at_line
from workbench.core.importing.dmn.writing import Written
from workbench.core.importing.records import Imported, LeftOut, slug
from workbench.core.language.values import Value
from workbench.core.language.wording import count
from workbench.core.model.problems import Problem, ProblemsError
from workbench.core.model.project import Files
from workbench.core.text import FileFault
from workbench.core.yaml.writing import dump_yaml

_TOLERANCE = "# `between` allows 0.00000001 either way, as the DMN TCK's runners do.\n"


class Gathering:
    def __init__(self, sources: Mapping[str, bytes], existing: Files) -> None:
        self.models: list[Model] = []
        self.tests: dict[str, Element] = {}
        self.written: dict[tuple[Model, Element | None], Written] = {}
        self.left_out: list[LeftOut] = []
        self.suites: dict[str, list[dict[str, Value]]] = {}
        self.ids: dict[str, set[str]] = {}
        others = (owner_of(path) for path in existing if not path.startswith("rulesets/"))
        self.names = {name.lower() for name in others if name}
        problems = []
        for file in sorted(sources):
            try:
                self._read(file, read_xml(sources[file]))
            except FileFault as fault:
                problems.append(Problem(file, fault.line, str(fault)))
        if problems:
            raise ProblemsError(problems)

    def _read(self, file: str, root: Element) -> None:
        if root.tag == "testCases":
            self.tests[file] = root
        elif root.tag == "definitions" and not root.first("process"):
            self.models.append(Model(file, root))
        else:
            message = f"This XML holds <{root.tag}>, and is neither a DMN model nor its test cases."
            raise FileFault(root.line, message)

    def imported(self) -> Imported:
        for model in self.models:
            for each in model.link(self.models):
                why = "It is not among the files. If it is a DMN model, import them together."
                what = f'The import "{each.name or each.get("namespace")}"'
                self.left_out.append(LeftOut(model.file, each.line, what, why))
        for model in self.models:
            self._model(model)
        for file, root in self.tests.items():
            self._tests(file, root)
        files: dict[str, bytes] = {}
        made = []
        for written in self.written.values():
            files |= (own := written.files())
            self.left_out += written.rules.left_out
            done = sum(not each.fault for each in written.rules.decided.values())
            counts = f"{count(done, 'decision')} and {count(len(own) - 1, 'table')}"
            made.append(f"The rule set {written.name}, with {counts}, from {written.model.file}.")
        for path, cases in self.suites.items():
            text = "---\n".join(map(dump_yaml, cases))
            files[path] = (_TOLERANCE * ("between:" in text) + text).encode()
            skipped = sum("skip" in case for case in cases)
            note = f", {skipped} of them skipped" if skipped else ""
            made.append(f"{count(len(cases), 'case')} in {path}{note}.")
        left_out = sorted(set(self.left_out), key=lambda each: (each.file, each.line, each.what))
        return Imported(files, tuple(made), tuple(left_out))

    def _model(self, model: Model) -> None:
        if model.root.first("decision"):
            self._written(model, None)
        for service in model.root.all("decisionService"):
            # Trisotech adds one for the whole model and for each diagram, which say nothing new.
            if service.first("outputDecision") and not service.get("dynamicDecisionService"):
                self._written(model, service)
        for each in _uncalled(model, self.models):
            self._written(model, each)
        if not model.root.first("decision", "businessKnowledgeModel") and not any(
            model in other.imports.values() for other in self.models
        ):
            why = "It has no decision. Import it together with the models that use it."
            self.left_out.append(LeftOut(model.file, model.root.line, "The model", why))

    def _written(self, model: Model, part: Element | None) -> Written:
        if (model, part) not in self.written:
            name = re.sub(r"(?i)(\.dmn\d*)?(\.xml)?$", "", model.path.name)
            if part or not NAME_PATTERN.fullmatch(name) or name.lower() in self.names:
                name = slug(f"{name[:35]} {name_of(part)}" if part else name, self.names)
            self.names.add(name.lower())
            try:
                with at_line(model.root.line):
                    self.written[model, part] = Written(name, model, part)
            except Unsupported as fault:
                message = f"This model cannot be read: {fault}. Simplify it."
                raise ProblemsError([Problem(model.file, fault.line, message)]) from None
        return self.written[model, part]

    def _tested(self, path: PurePosixPath, root: Element) -> Model | None:
        named = PurePosixPath(root.text_of("modelName").replace("\\", "/")).name.lower()
        nearest = sorted(self.models, key=lambda model: model.path.parent != path.parent)
        for model in nearest:
            if named in (model.path.name.lower(), model.path.stem.lower(), model.root.name.lower()):
                return model
        alike = [model for model in nearest if path.stem.startswith(model.path.stem)]
        beside = [model for model in nearest if model.path.parent == path.parent]
        return alike[0] if alike else beside[0] if len(beside) == 1 else None

    def _tests(self, file: str, root: Element) -> None:
        path = PurePosixPath(file.replace("\\", "/"))
        model = self._tested(path, root)
        if model is None or not root.first("testCase"):
            why = (
                f"Import it together with its model, {root.text_of('modelName') or 'a .dmn file'}."
            )
            why = "It has no test case." if model else why
            self.left_out.append(LeftOut(file, root.line, "The test file", why))
            return
        suite = slug(path.stem.removeprefix(model.path.stem), otherwise="tck")
        for test in root.all("testCase"):
            results = test.all("resultNode")
            invoked = test.get("invocableName") or (results[0].name if results else "")
            part = model.by_name.get(invoked)
            written = self._written(model, part if part and part.tag in _INVOCABLE else None)
            ids = self.ids.setdefault(written.name, set())
            case, fault = case_of(test, written, ids)
            ids.add(case["caseId"])
            self.suites.setdefault(f"{written.folder}/tests/{suite}.yaml", []).append(case)
            if fault:
                what, why = f"The test case {case['caseId']}", f"It is skipped: {fault}."
                self.left_out.append(LeftOut(file, fault.line, what, why))


_INVOCABLE = ("decisionService", "businessKnowledgeModel")


def _uncalled(model: Model, models: list[Model]) -> Iterator[Element]:
    """Knowledge models that nothing requires, which would otherwise be lost."""
    required = {e for each in models for _, e in each.referred(each.root, "requiredKnowledge")}
    return (each for each in model.root.all("businessKnowledgeModel") if each not in required)
