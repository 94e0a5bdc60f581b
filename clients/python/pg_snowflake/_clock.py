"""The real clocks, whatever a test has frozen."""

import time
from collections.abc import Callable
from importlib.machinery import BuiltinImporter
from importlib.util import module_from_spec

# freezegun replaces the time module's functions in every module that holds them. It does not know
# the functions of a second instance of that module.
assert time.__spec__
_time = module_from_spec(time.__spec__)
BuiltinImporter.exec_module(_time)
monotonic: Callable[[], float] = _time.monotonic


def now_ms() -> float:
    return monotonic() * 1000


def sleep(seconds: float) -> None:
    """Looks the function up each time, since gevent may replace it after our import."""
    time.sleep(seconds)


class SuspendWatch:
    """The monotonic clock stands still while a machine is suspended, and the wall clock goes on."""

    def __init__(self) -> None:
        self._wall, self._lead = self._read()

    def have_clocks_parted(self) -> bool:
        """By over a second since the last call. A wall clock that stands still is a test's."""
        old_wall, old_lead = self._wall, self._lead
        self._wall, self._lead = self._read()
        return abs(self._lead - old_lead) > 1 and self._wall != old_wall

    @staticmethod
    def _read() -> tuple[float, float]:
        while True:
            before, wall = monotonic(), _time.time()
            if monotonic() - before < 0.1:  # or else the thread was stopped between the two
                return wall, wall - before
