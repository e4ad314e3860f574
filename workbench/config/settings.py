"""Django's settings, all from the environment. docs/server.md lists the variables."""

import os
import secrets
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

import workbench
from workbench.infra.data_folder import data_folder, stored_secret_key
from workbench.infra.mail_server import read_mail_server
from workbench.infra.sign_on import read_sign_on
from workbench.infra.variables import networks, whole_number


def sqlite(folder: Path) -> dict[str, Any]:
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": folder / "casewright.sqlite3",
        "OPTIONS": {
            # A deferred transaction that later writes fails at once when another one is writing.
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            "init_command": (
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON"
            ),
        },
    }


def postgresql(url: str) -> dict[str, Any]:
    from psycopg import ProgrammingError
    from psycopg.conninfo import conninfo_to_dict

    fault = ImproperlyConfigured(
        "DATABASE_URL must look like postgresql://user:password@host:5432/name. "
        "Leave it unset to use SQLite."
    )
    if not url.startswith(("postgres://", "postgresql://")):
        raise fault
    try:
        parts = conninfo_to_dict(url)
    except ProgrammingError:
        raise fault from None
    return {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": parts.pop("dbname", ""),
        "USER": parts.pop("user", ""),
        "PASSWORD": parts.pop("password", ""),
        "HOST": parts.pop("host", ""),
        "PORT": parts.pop("port", ""),
        "OPTIONS": parts,
    }


_package = Path(workbench.__file__).resolve().parent
# A wheel carries templates and static files inside the package, a checkout beside it.
_assets = _package if (_package / "templates").is_dir() else _package.parent
_public = urlsplit(os.environ.get("CASEWRIGHT_PUBLIC_URL", ""))

DEBUG = False
# Tools that only import the settings get a throwaway key, since they write nothing.
SECRET_KEY = stored_secret_key() or secrets.token_urlsafe(50)

ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
CSRF_TRUSTED_ORIGINS = []
if _public.hostname:
    ALLOWED_HOSTS.append(f"[{_public.hostname}]" if ":" in _public.hostname else _public.hostname)
    CSRF_TRUSTED_ORIGINS.append(f"{_public.scheme}://{_public.netloc}")
PUBLIC_URL = _public.geturl().rstrip("/")
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _public.scheme == "https"
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if _public.scheme == "https" else 0
TRUSTED_PROXIES = networks("CASEWRIGHT_TRUSTED_PROXIES")
SILENCED_SYSTEM_CHECKS = [
    "security.W008",  # infra/proxies.py redirects to https, since Django's way can loop
    "security.W005",  # HSTS for subdomains, and
    "security.W021",  # its preloading, are for the domain's owner to decide
]
SESSION_COOKIE_NAME = "casewright_session"
CSRF_FAILURE_VIEW = "workbench.web.errors.csrf_failure"
DATA_UPLOAD_MAX_MEMORY_SIZE = (whole_number("CASEWRIGHT_MAX_REQUEST_MB") or 128) * 2**20
DATA_UPLOAD_MAX_NUMBER_FILES = 600  # a little over an import's limit, which has its own message
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000
APPEND_SLASH = False
# Only `casewright serve` knows where it listens, and tells its worker. Anything else may be public.
ON_LOOPBACK = False

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "template_partials",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "workbench.apps.accounts",
    "workbench.apps.projects",
    "workbench.apps.runs",
    "workbench.apps.suggestions",
    "workbench.apps.transcripts",
    "workbench.apps.analyses",
    "workbench.apps.releases",
    "workbench.apps.executions",
    "workbench.apps.backtests",
    "workbench.apps.notifications",
    "workbench.apps.operations",
    "workbench.web",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "workbench.web.middleware.ContentSecurityPolicy",
    "workbench.config.endpoints.HealthFirst",
    "workbench.web.once.WriteOnce",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "workbench.config.middleware.SessionUser",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
]

ROOT_URLCONF = "workbench.config.urls"
ASGI_APPLICATION = "workbench.config.asgi.application"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [_assets / "static"]
WHITENOISE_USE_FINDERS = True

_database_url = os.environ.get("DATABASE_URL")
DATABASES = {"default": (postgresql(_database_url) if _database_url else sqlite(data_folder()))}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

AUTH_USER_MODEL = "accounts.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}"}
    for name in (
        "UserAttributeSimilarityValidator",
        "MinimumLengthValidator",
        "CommonPasswordValidator",
        "NumericPasswordValidator",
    )
]
SIGN_ON = read_sign_on()
LOGIN_URL = "/signin"
LOGIN_REDIRECT_URL = "/"

_mail = read_mail_server()
EMAIL_HOST, EMAIL_PORT, DEFAULT_FROM_EMAIL = _mail.host, _mail.port, _mail.sender
EMAIL_HOST_USER, EMAIL_HOST_PASSWORD = _mail.user, _mail.password
EMAIL_USE_SSL = _mail.security == "tls"
EMAIL_USE_TLS = _mail.security not in ("tls", "none")  # so a misspelt word still encrypts

USE_I18N = False
USE_TZ = True
TIME_ZONE = "UTC"

REDIS_URL = os.environ.get("REDIS_URL", "")
CHANNEL_LAYERS: dict[str, Any] = {"default": {"BACKEND": "channels.layers.InMemoryChannelLayer"}}
if REDIS_URL:
    CHANNEL_LAYERS["default"] = {
        "BACKEND": "workbench.config.layer.RejoiningLayer",
        # Longer than the layer's blocking read, or idle sockets would be dropped.
        "CONFIG": {"hosts": [{"address": REDIS_URL, "socket_timeout": 15}]},
    }

CELERY_BROKER_URL = REDIS_URL or "memory://localhost"
# Left to itself, Celery takes any certificate. Options in the address replace this.
CELERY_BROKER_USE_SSL = REDIS_URL.startswith("rediss://") and {"ssl_cert_reqs": "required"}
# An acknowledgement that Redis never got would hold a worker's place for ever, and a worker with
# no place left never notices that Redis has gone. The sweeper sends dropped tasks again anyway.
CELERY_BROKER_TRANSPORT_OPTIONS = (
    {"ack_emulation": False} if REDIS_URL else {"polling_interval": 0.02}
)
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None  # a worker outlasts any absence of Redis
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
# With a limit on prefetching, the memory broker waits two seconds before it looks again.
CELERY_WORKER_PREFETCH_MULTIPLIER = 1 if REDIS_URL else 0
# A case that waits for a model holds a process but no core, so even a small machine gets four.
CELERY_WORKER_CONCURRENCY = whole_number("CASEWRIGHT_WORKER_PROCESSES") or max(
    4, os.cpu_count() or 1
)
# How long a silent worker keeps its work. The sweeps, and the patience with a queue, follow it.
LEASE_SECONDS = whole_number("CASEWRIGHT_LEASE_SECONDS") or 20
SWEEP_SECONDS = LEASE_SECONDS / 4
ANALYSIS_SECONDS = whole_number("CASEWRIGHT_ANALYSIS_SECONDS") or 600
RETENTION_DAYS = whole_number("CASEWRIGHT_RETENTION_DAYS")
CELERY_BEAT_SCHEDULE = {
    "sweep": {"task": "runs.sweep", "schedule": SWEEP_SECONDS, "options": {"expires": 30}}
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "workbench.api.authentication.KeyAuthentication",
        "workbench.api.authentication.ReadingSession",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": ["workbench.api.wire.ExactParser"],
    "DEFAULT_RENDERER_CLASSES": ["workbench.api.wire.ExactRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "workbench.api.wire.AlwaysJson",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "DEFAULT_METADATA_CLASS": None,
    "EXCEPTION_HANDLER": "workbench.api.errors.answer_error",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Casewright",
    "DESCRIPTION": "Projects, their files, test runs, the sandbox, actions and suggestions.",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "POSTPROCESSING_HOOKS": ["workbench.api.openapi.add_components"],
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
}

_logs_json = os.environ.get("CASEWRIGHT_LOG_FORMAT") == "json"
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "line": {
            "class": "workbench.infra.logs.MaskingFormatter",
            "format": "%(asctime)s %(levelname)s %(name)s: %(message)s",
        },
        "json": {"class": "workbench.infra.logs.JsonFormatter"},
    },
    "handlers": {
        "stderr": {"class": "logging.StreamHandler", "formatter": "json" if _logs_json else "line"}
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "filters": {
        # /healthz answers 503 for a moment at every start, which is no news.
        "not-starting": {
            "()": "django.utils.log.CallbackFilter",
            "callback": lambda record: getattr(record, "status_code", None) != 503,
        }
    },
    "loggers": {
        "casewright.requests": {"level": "INFO" if _logs_json else "WARNING"},
        "django": {"handlers": [], "level": "ERROR"},
        "django.request": {"filters": ["not-starting"]},
    },
}
