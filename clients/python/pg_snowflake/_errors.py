"""Why there is no ID, by what the caller can do about it."""

import re
from copy import copy


class SnowflakeError(Exception):
    def __init__(self, message: str, sqlstate: str | None = None) -> None:
        super().__init__(message)
        self.sqlstate = sqlstate


class UnavailableError(SnowflakeError):
    """The database gave no answer. Try again."""


class PoolFullError(SnowflakeError):
    """No shard is free."""


class ClockError(SnowflakeError):
    """The server's clock has stepped."""


class SetupError(SnowflakeError):
    """Trying again will not help until the database or the program is changed."""


class ClosedError(SnowflakeError):
    """The client was closed."""


class ServerError(SnowflakeError):
    """What the server said, before explain has sorted it."""


class Postponed(Exception):
    """A request ended for a reason in this process, which is no news for a caller."""


_ADVICE: list[tuple[str, type[SnowflakeError], str]] = [
    ("55S03", PoolFullError, "Widen a full pool with snowflake_set_pool, or try again later."),
    ("55S0[12]", ClockError, "Check the server's clock."),
    ("42501", SetupError, "Grant this role EXECUTE on the procedure snowflake_reserve."),
    ("42883|3F000", SetupError, "Install snowflake 1.2 or later, and give its schema."),
    ("2D000|25001", SetupError, "Run the statement outside a transaction."),
    ("55000|42|22|0A", SetupError, "See snowflake_check() and snowflake_set_pool."),
    ("", UnavailableError, "Check that the primary can be reached, and try again."),
]


def explain(cause: Exception) -> SnowflakeError:
    if isinstance(cause, SnowflakeError) and not isinstance(cause, ServerError):
        return copy(cause)  # without the frames, which may hold a connection
    original = getattr(cause, "orig", None) or cause.__cause__  # SQLAlchemy and Django wrap it
    sqlstate = next((code for error in (cause, original) for name in ("sqlstate", "pgcode")
                     if (code := getattr(error, name, None))), None)
    kind, advice = next(row[1:] for row in _ADVICE if re.match(row[0], sqlstate or ""))
    reason = str(cause).strip() or type(cause).__name__
    return kind(f"cannot reserve IDs: {reason}\n{advice}", sqlstate)
