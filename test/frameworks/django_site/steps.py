"""A team's round with Django, as docs/frameworks.md advises."""

import os
import subprocess
import sys
from pathlib import Path

CONVERSION = '''
from django.db import migrations, models


def convert(apps, schema_editor):
    with schema_editor.connection.cursor() as cursor:
        cursor.execute("SELECT statement FROM snowflake_convert_online('{photos_order.id}')")
        for (statement,) in cursor.fetchall():
            cursor.execute(statement)


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("photos", "0001_initial")]
    operations = [migrations.RunPython(convert)]
'''

NEW_FIELD = '''
from django.db import migrations, models

KEY = models.BigIntegerField(primary_key=True, serialize=False,
                             db_default=models.Func(function="snowflake_id"))


class Migration(migrations.Migration):
    dependencies = [("photos", "0002_convert")]
    operations = [migrations.SeparateDatabaseAndState(
        state_operations=[migrations.AlterField("order", "id", KEY)])]
'''


def check(name, passed):
    print(f"{'' if passed else 'not '}ok {name}", flush=True)


def manage(*arguments, **environment):
    result = subprocess.run(
        [sys.executable, "-m", "django", *arguments, "--settings=settings"],
        env=os.environ | environment, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    print(result.stdout, flush=True)
    return result


def evaluate(expression):
    """In a process of its own, which reads the models anew."""
    lines = manage("shell", "-c", f"print({expression})").stdout.splitlines()
    return lines[-1]


def stored(query):
    return subprocess.check_output(["psql", "-XAtc", query], text=True).strip()


manage("makemigrations", "photos")
check("the schema is created", manage("migrate").returncode == 0)
made = evaluate("Photo.objects.create(caption='first').id")
check("an insert returns the exact ID", made == stored("SELECT id FROM photos_photo"))
made = evaluate("Photo.objects.bulk_create([Photo(), Photo()])[1].id")
check("so does a bulk insert", made == stored("SELECT max(id) FROM photos_photo"))
made = evaluate("(event := Event(), event.id, event.save())[1]")
check("the application has the key before the insert",
      made == stored("SELECT id FROM photos_event WHERE snowflake_shard(id) >= 1000"))
evaluate("Event.objects.bulk_create([Event(), Event()])")
stored("INSERT INTO photos_event DEFAULT VALUES")
check("and the default serves others", stored(
    "SELECT array_agg(least(snowflake_shard(id), 1000) ORDER BY id) FROM photos_event")
    == "{1000,1000,1000,5}")

evaluate("Line.objects.create(order=Order.objects.create())")
Path("photos/migrations/0002_convert.py").write_text(CONVERSION)
check("a migration converts a key online", manage("migrate").returncode == 0)
made = evaluate("Order.objects.create().id")
check("a leftover AutoField finds no new row",
      int(made) > 2**53 and evaluate(f"Order.objects.filter(id={made}).count()") == "0")

models = Path("photos/models.py")
models.write_text(models.read_text().replace(
    "AutoField(primary_key=True)",
    'BigIntegerField(primary_key=True, db_default=models.Func(function="snowflake_id"))', 1))
Path("photos/migrations/0003_field.py").write_text(NEW_FIELD)
manage("migrate")
check("the new field finds it",
      evaluate(f"Line.objects.create(order=Order.objects.get(id={made})).order_id") == made)
check("the models differ from the migrations in nothing",
      manage("makemigrations", "--check").returncode == 0)

manage("dumpdata", "photos", "--output", "dumped.json")
check("the test database comes from the template, and fixtures load",
      "Ran 1 test" in (tested := manage("test", "--noinput")).stdout and tested.returncode == 0)
check("without the template there is no generator",
      "snowflake_id() does not exist" in manage("test", "--noinput", TEMPLATE="template0").stdout)
manage("version")
