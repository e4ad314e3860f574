from tests.manual.tables import markdown
from workbench.core.importing import IMPORTERS


def table():
    rows = [[each.label[0].upper() + each.label[1:], each.becomes] for each in IMPORTERS]
    return markdown(["Source", "Becomes"], rows)
