"""The spans that a client holds, and its clock. Every `now` is monotonic, in milliseconds."""

from collections.abc import Mapping
from math import floor, inf
from typing import Any, NamedTuple

from ._errors import ClockError, SetupError
from ._layout import Layout


class Grant(NamedTuple):
    shard: int
    start_ms: int
    end_ms: int
    now_ms: int
    layout: Layout

    @classmethod
    def of(cls, row: Any) -> "Grant":
        try:
            *numbers, text = [row[key] for key in cls._fields] if isinstance(row, Mapping) else row
            shard, start_ms, end_ms, now_ms = map(int, numbers)
            layout = Layout(text)
            if 0 <= shard < layout.shard_count:
                return cls(shard, start_ms, end_ms, now_ms, layout)
        except (AttributeError, KeyError, TypeError, ValueError):
            pass
        raise SetupError(f"cannot read the reply {row!r}\nReturn the row of snowflake_reserve.")


class Span(NamedTuple):
    shard: int
    start_ms: int
    end_ms: int


class Tenure:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._spans: list[Span] = []  # on tick boundaries, in the order of their ends
        self._offset_ms = -inf  # the server's clock less ours
        self._unused_ms = layout.epoch_ms  # only grows, so no tick is taken twice
        self._taken_at_ms: int | None = None

    def accept(self, grant: Grant, sent: float, now: float) -> None:
        layout = self.layout
        if grant.layout.text != layout.text:
            raise SetupError(f"the database's layout changed to {grant.layout.text}\n"
                             "Create a new client.")
        start_ms, end_ms = (min(layout.tick_start(time_ms + layout.tick_ms - 1), layout.end_ms)
                            for time_ms in (grant.start_ms, grant.end_ms))
        if end_ms < (self._spans[-1].end_ms if self.remaining_ms(now) else self._unused_ms):
            raise ClockError("the server's clock is behind this client's IDs\n"
                             "Check that clock, or wait until it has caught up.")
        # The server read its clock between the two, so a late reply does not set ours back.
        self._offset_ms = min(max(self._offset_ms, grant.now_ms - now), grant.now_ms + 1 - sent)
        self._spans.append(Span(grant.shard, start_ms, end_ms))

    def drop_spans(self) -> None:
        self._spans = []

    def remaining_ms(self, now: float) -> int:
        """Drops the spans that are used up or past, and adds up the rest."""
        if not self._spans:
            return 0
        reached_ms, total_ms, spans = max(self._clock_tick(now), self._unused_ms), 0, []
        for shard, start_ms, end_ms in self._spans:
            start_ms = max(start_ms, reached_ms)
            if start_ms < end_ms:
                spans.append(Span(shard, start_ms, end_ms))
                reached_ms, total_ms = end_ms, total_ms + end_ms - start_ms
        self._spans = spans
        return total_ms

    def pause_ms(self, now: float) -> float:
        """One tick is taken in each tick of the clock, so that a burst cannot eat the span."""
        if self._clock_tick(now) != self._taken_at_ms:
            return 0
        return self._clock_tick(now) + self.layout.tick_ms - (now + self._offset_ms)

    def take_tick(self, now: float) -> tuple[int, int] | None:
        """Its time and its shard."""
        if not self.remaining_ms(now):
            return None
        shard, time_ms, _ = self._spans[0]
        self._unused_ms = time_ms + self.layout.tick_ms
        self._taken_at_ms = self._clock_tick(now)
        return time_ms, shard

    def tick_ends_at(self) -> float:
        return self._unused_ms - self._offset_ms

    def _clock_tick(self, now: float) -> int:
        return self.layout.tick_start(floor(now + self._offset_ms))
