import os

import pg_snowflake
from django.db import models


class Photo(models.Model):
    id = models.BigIntegerField(primary_key=True, db_default=models.Func(function="snowflake_id"))
    caption = models.TextField()


class Order(models.Model):
    """Its key is converted by a migration, and the field is left as it was."""

    id = models.AutoField(primary_key=True)


class Line(models.Model):
    id = models.BigAutoField(primary_key=True)
    order = models.ForeignKey(Order, on_delete=models.CASCADE)


ids = pg_snowflake.Client(os.environ["DATABASE_URL"])


def new_id():
    return ids.next_id()


class Event(models.Model):
    id = models.BigIntegerField(primary_key=True, default=new_id,
                                db_default=models.Func(function="snowflake_id"))
