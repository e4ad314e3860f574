import subprocess
import sys

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command

from tests.fixtures.server import clean_environment
from workbench.config import settings


def python(code, home):
    environment = {**clean_environment(), "HOME": str(home), "XDG_DATA_HOME": ""}
    return subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)


def test_importing_the_settings_writes_nothing(tmp_path):
    python("import workbench.config.settings", tmp_path)
    assert not list(tmp_path.iterdir())


def test_the_servers_commands_cost_no_import_of_django_or_a_client(tmp_path):
    code = "import sys, workbench.cli.server; print(*sys.modules)"
    assert not {"django", "celery", "urllib3"} & set(python(code, tmp_path).split())


def test_a_database_url_is_read_with_its_escapes_and_options():
    found = settings.postgresql("postgres://me:p%40ss@db.test:6432/cases?sslmode=require")
    parts = [found[name] for name in ("USER", "PASSWORD", "HOST", "PORT", "NAME", "OPTIONS")]
    assert parts == ["me", "p@ss", "db.test", "6432", "cases", {"sslmode": "require"}]
    with pytest.raises(ImproperlyConfigured, match="postgresql://"):
        settings.postgresql("mysql://db.test/cases")


def test_the_migrations_match_the_models(db):
    call_command("makemigrations", check=True, dry_run=True)
