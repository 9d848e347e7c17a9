"""Every setting has a safe default for one machine. docs/commands.md lists the environment variables."""

import os
from datetime import timedelta
from pathlib import Path

import environ
from django.conf import global_settings

from triadsite.environment import read_environment, require_local
from triadsite.home import open_home, stored_secret

env = read_environment()
ROOT = Path(__file__).resolve().parent.parent
TRIAD_HOME = open_home(env.TRIAD_HOME)
if not (env.DATABASE_URL and env.CELERY_BROKER_URL):
    require_local(TRIAD_HOME)

SECRET_KEY = env.TRIAD_SECRET_KEY or stored_secret(TRIAD_HOME / "secret-key", 50)
DEBUG = False
ALLOWED_HOSTS = env.hosts
TRIAD_URL, TRIAD_PROXY = env.TRIAD_URL, env.TRIAD_PROXY
if TRIAD_URL:
    CSRF_TRUSTED_ORIGINS = [TRIAD_URL]
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST, SECURE_REDIRECT_EXEMPT = TRIAD_URL.removeprefix("https://"), ["^health/$"]
    SECURE_HSTS_SECONDS, SECURE_HSTS_INCLUDE_SUBDOMAINS, SECURE_HSTS_PRELOAD = 365 * 24 * 3600, True, True

if env.DATABASE_URL:
    DATABASES = {"default": environ.Env.db_url_config(env.DATABASE_URL)}
    DATABASES["default"]["OPTIONS"] = {"connect_timeout": 5} | DATABASES["default"].get("OPTIONS", {})
else:
    # A deferred transaction that later writes fails at once if another wrote first; an immediate one waits its turn.
    _options = {"transaction_mode": "IMMEDIATE", "timeout": 20}
    _options["init_command"] = "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL"
    DATABASES = {
        "default": {"ENGINE": "django.db.backends.sqlite3", "NAME": TRIAD_HOME / "triad.sqlite3", "OPTIONS": _options}
    }
DATABASES["default"] |= {"CONN_MAX_AGE": 60, "CONN_HEALTH_CHECKS": True}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

CELERY_BROKER_URL = env.CELERY_BROKER_URL or f"sqla+sqlite:///{TRIAD_HOME / 'broker.sqlite3'}"
TRIAD_SILENCE_SECONDS = env.TRIAD_SILENCE_SECONDS
"""A worker that has not beaten for this long is taken for dead."""

if env.TRIAD_FILES.startswith("s3://"):
    AWS_STORAGE_BUCKET_NAME, _, AWS_LOCATION = env.TRIAD_FILES.removeprefix("s3://").rstrip("/").partition("/")
    AWS_S3_MAX_MEMORY_SIZE = 2**24  # a larger file is read through a temporary one
    STORAGES = global_settings.STORAGES | {"default": {"BACKEND": "storages.backends.s3.S3Storage"}}
else:
    MEDIA_ROOT = Path(env.TRIAD_FILES).expanduser() if env.TRIAD_FILES else TRIAD_HOME / "files"
STATIC_URL = "/static/"
STATIC_ROOT = None
WHITENOISE_USE_FINDERS = True

INSTALLED_APPS = [
    "triadsite",
    "studies",
    "annotation",
    "workers",
    "accounts",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "axes",
    "django_htmx",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]
MIDDLEWARE = [
    "triadsite.middleware.request_log",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "triadsite.middleware.content_security_policy",
    "triadsite.middleware.api_responses",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "triadsite.limits.rate_limits",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "triadsite.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ROOT / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "triadsite.formatting",
                "triadsite.navigation",
                "django.contrib.humanize.templatetags.humanize",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
USE_TZ = True
USE_I18N = False
TIME_ZONE = env.TRIAD_TIME_ZONE
LANGUAGE_CODE = "en-ie"  # dates as 2 Jan 2027, 15:30

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "home"
PASSWORD_RESET_TIMEOUT = 24 * 3600
# A lab shares one address, so a lock is on the user and the address together.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 10
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = True
AXES_LOCKOUT_TEMPLATE = "accounts/locked.html"

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["accounts.api.BearerAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": ["accounts.api.reading.BoundedJsonParser"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "accounts.api.reading.AlwaysJson",
    "DEFAULT_THROTTLE_CLASSES": ["accounts.api.TokenThrottle"],
    "DEFAULT_METADATA_CLASS": None,
    "DEFAULT_SCHEMA_CLASS": "accounts.api.schema.Schema",
    "EXCEPTION_HANDLER": "accounts.api.errors.error_response",
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Triad",
    "DESCRIPTION": "What the pages do for admins and analysts. Make a token on your account page.",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",  # whose schemas are those that pydantic writes
    "COMPONENT_SPLIT_REQUEST": True,  # so that an upload is described as a file, and not as its URL
    "ENUM_GENERATE_CHOICE_DESCRIPTION": False,
    "PREPROCESSING_HOOKS": ["accounts.api.schema.spell_out_names"],
    "POSTPROCESSING_HOOKS": [
        "drf_spectacular.hooks.postprocess_schema_enum_id_removal",
        "accounts.api.schema.spell_null",
        "accounts.api.schema.add_errors",
    ],
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "text": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"},
        "json": {"class": "triadsite.logs.JsonFormatter"},
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": env.TRIAD_LOG}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {name: {"level": "ERROR"} for name in ("django.request", "waitress.queue", "axes")}
    | {name: {"level": "INFO"} for name in ("triadsite", "workers") if env.TRIAD_LOG == "json"},
}

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
