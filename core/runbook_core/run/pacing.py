"""Spacing calls out: to the job's `rate`, and further while a server says that it is throttling us."""

import threading
from collections.abc import Callable

from runbook_core.contract.clock import Clock

FIRST_SLOWDOWN = 0.05
MAX_SLOWDOWN = 2.0
NAP_SECONDS = 0.2


class Pacer:
    def __init__(self, rate: float | None, clock: Clock) -> None:
        self.interval = self._fastest = 1 / rate if rate else 0.0
        self._slowdown = 0.0
        self._clock = clock
        self._free_at = clock.monotonic()
        self._lock = threading.Lock()

    def wait(self, guard: Callable[[], None]) -> None:
        """Naps are short, and `guard` is called after each, so that a stop isn't kept waiting."""
        with self._lock:
            turn = max(self._free_at, self._clock.monotonic())
            self._free_at = turn + self.interval
        while (left := turn - self._clock.monotonic()) > 1e-6:
            self._clock.sleep(min(left, NAP_SECONDS))
            guard()

    def throttled(self) -> None:
        self._slow_to(min(max(self._slowdown * 2, FIRST_SLOWDOWN), MAX_SLOWDOWN))
        self._free_at = max(self._free_at, self._clock.monotonic() + self._slowdown)

    def succeeded(self) -> None:
        self._slow_to(self._slowdown / 2 if self._slowdown > FIRST_SLOWDOWN / 8 else 0)

    def _slow_to(self, slowdown: float) -> None:
        self._slowdown, self.interval = slowdown, self._fastest + slowdown
