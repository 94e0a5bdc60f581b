"""Unique, time-ordered 64-bit IDs, made in this process on shards that PostgreSQL lends."""

from ._client import Client, connect
from ._errors import (ClockError, ClosedError, PoolFullError, SetupError, SnowflakeError,
                      UnavailableError)
from ._layout import Fields, Layout

__all__ = ["Client", "ClockError", "ClosedError", "Fields", "Layout", "PoolFullError",
           "SetupError", "SnowflakeError", "UnavailableError", "connect"]
