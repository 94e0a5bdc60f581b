import os

SECRET_KEY = "test"
INSTALLED_APPS = ["photos"]
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": "app",
        "TEST": {"TEMPLATE": os.environ.get("TEMPLATE", "with_snowflake")},
    }
}
