"""Keeps fork() apart from the client's calls into libpq.

Those take locks of OpenSSL and of the resolver. A child that inherits one of them locked would
hang at its first connection.
"""

import os

from ._clock import monotonic, sleep

_inside: set[object] = set()
_forks: list[None] = []  # an entry for each that is under way


def enter_libpq(caller: object) -> None:
    _inside.add(caller)
    while _forks:
        _inside.discard(caller)
        sleep(0.001)
        _inside.add(caller)


def leave_libpq(caller: object) -> None:
    _inside.discard(caller)


def _before_fork() -> None:
    _forks.append(None)
    until = monotonic() + 1  # a caller that takes longer is waiting for a name server
    while _inside and monotonic() < until:
        sleep(0.0002)


def _in_child() -> None:
    _forks.clear()
    _inside.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_forks.pop, after_in_child=_in_child)
