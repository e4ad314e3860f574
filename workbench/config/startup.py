"""The first thing that every process does."""

import os

from workbench.infra.data_folder import prepare_data_folder


def configure() -> None:
    """Point Django at the settings, and make the data folder that they read."""
    from django.conf import settings

    # Not setdefault: a shell that is set up for another Django project must not redirect this one.
    os.environ["DJANGO_SETTINGS_MODULE"] = "workbench.config.settings"
    if not settings.configured:
        prepare_data_folder()
