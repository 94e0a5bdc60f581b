import os

import pg_snowflake
from sqlalchemy import BigInteger, Column, Text, text
from sqlalchemy.orm import declarative_base

Base = declarative_base()


class Photo(Base):
    __tablename__ = "photos"
    id = Column(BigInteger, primary_key=True, server_default=text("snowflake_id()"))
    caption = Column(Text)


ids = pg_snowflake.Client(os.environ["DATABASE_URL"])


class Event(Base):
    __tablename__ = "events"
    id = Column(BigInteger, primary_key=True, default=ids.next_id,
                server_default=text("snowflake_id()"))
