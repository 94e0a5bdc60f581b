"""Where time, shard and sequence sit in an ID. Times are Unix milliseconds."""

import re
from datetime import datetime, timedelta, timezone
from typing import NamedTuple

_UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_MILLISECOND = timedelta(milliseconds=1)
_END_OF_TIME_MS = 9_200_000_000_000_000  # the server's
_FORM = re.compile(r"time=(\d\d?) shard=(\d\d?) sequence=(\d\d?) tick=([1-9]\d{0,2}ms|1s) "
                   r"epoch=(\S{23})Z lowest=(shard|sequence)")


class Fields(NamedTuple):
    time_ms: int
    shard: int
    sequence: int

    @property
    def created_at(self) -> datetime:
        return _UNIX_EPOCH + self.time_ms * _MILLISECOND


class Layout:
    def __init__(self, text: str) -> None:
        """Takes a layout as the server prints it."""
        match = _FORM.fullmatch(text.strip())
        widths = [int(width) for width in match.group(1, 2, 3)] if match else []
        if not match or sum(widths) > 64 or widths[0] < 1 or max(widths[1:]) > 31:
            raise ValueError(f"{text!r} is not a layout as snowflake_current_layout() prints it")
        time_bits, shard_bits, sequence_bits = widths
        self.text = match[0]
        self.tick_ms = 1000 if match[4] == "1s" else int(match[4][:-2])
        self.epoch_ms = (datetime.fromisoformat(match[5] + "+00:00") - _UNIX_EPOCH) // _MILLISECOND
        self.shard_count = 1 << shard_bits
        self.sequence_count = 1 << sequence_bits
        self._low_bits = shard_bits + sequence_bits
        self._shard_shift, self._sequence_shift = (
            (0, shard_bits) if match[6] == "shard" else (sequence_bits, 0))
        # The sign bit is never used.
        self._ticks = min(1 << min(time_bits, 63 - self._low_bits),
                          (_END_OF_TIME_MS - self.epoch_ms) // self.tick_ms)
        self.end_ms = self.epoch_ms + self._ticks * self.tick_ms

    def tick_start(self, time_ms: int) -> int:
        return time_ms - (time_ms - self.epoch_ms) % self.tick_ms

    def compose(self, time_ms: int, shard: int, sequence: int) -> int:
        """The caller has checked that the fields fit."""
        return ((time_ms - self.epoch_ms) // self.tick_ms << self._low_bits
                | shard << self._shard_shift | sequence << self._sequence_shift)

    def decode(self, id: int | str) -> Fields:
        number = int(id) if isinstance(id, str) else id
        if not 0 <= number >> self._low_bits < self._ticks:
            raise ValueError(f"{number} is not an ID of the layout {self.text}")
        return Fields(self.epoch_ms + (number >> self._low_bits) * self.tick_ms,
                      number >> self._shard_shift & self.shard_count - 1,
                      number >> self._sequence_shift & self.sequence_count - 1)
