"""What it costs to encrypt an ID."""

from functools import partial

from harness import DEFAULT, Size, Table, calls


def measure(size: Size) -> Table:
    expressions = {
        "`snowflake_encrypt`": "snowflake_encrypt(n, sha256('key'), 'posts')",
        "`snowflake_decrypt`": "snowflake_decrypt(n, sha256('key'), 'posts')"}
    few = Size(size.rows, size.few_rounds, size.few_rounds)
    seconds = few.in_turn("public IDs", {
        name: partial(DEFAULT.seconds, calls(expression, size.rows))
        for name, expression in expressions.items()})
    return [[f"{name} with one key, a second", f"{size.rows / seconds[name]:,.0f}",
             "at least 500,000"] for name in expressions]
