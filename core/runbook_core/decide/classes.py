"""Whose fault a failure is: the whole run's (A), one item's (B) or one piece's (C)."""

import math
from collections.abc import Iterator

from runbook_core.contract.constants import Constants

# The question that decided a class, as the report gives it.
USER_RULE = "the job's own rule says so"
SHARED_INPUT = "an input that all remaining items need is invalid"
WRONG_WRITE = "going on would write something wrong"
CONFINED = "the harm is confined to this item"
MINOR = "the item is done, and only this piece is owed"

_CHANCE = 1e-6
"""How often independent broken items may be mistaken for an outage."""
_GOLDEN = (math.sqrt(5) - 1) / 2


def trial_size(proved_broken: int, worked: int, constants: Constants) -> int:
    """Enough items that, at the share of broken ones seen so far, they would hardly ever all fail by chance."""
    largest = max(constants.max_trial_size, constants.trial_size)
    return max(constants.trial_size, math.ceil(min(_beyond_chance(proved_broken, worked), largest)))


def trial_convicts(*, tried: int, size: int, failed_in_a_row: int, proved_broken: int, worked: int) -> bool:
    """Whether a trial in which nothing worked shows a shared fault. The end of a plan may cut one short."""
    return tried >= size or (tried > 0 and failed_in_a_row >= _beyond_chance(proved_broken, worked))


def _beyond_chance(proved_broken: int, worked: int) -> float:
    if not proved_broken:
        return 0
    return math.log(_CHANCE) / math.log(proved_broken / (proved_broken + max(worked, 1)))


def spread(count: int, turn: int) -> Iterator[int]:
    """Every position below `count`, in an order whose first few are far apart. Each turn starts somewhere else.

    The first turn starts at the end, where the newest work is.
    """
    stride = max(1, round(count * _GOLDEN))
    while count and math.gcd(stride, count) != 1:
        stride += 1
    first = count - 1 - int(count * (turn * math.sqrt(2) % 1))
    return ((first + step * stride) % count for step in range(count))


def minor_is_major(alike: int, planned: int, constants: Constants) -> bool:
    """Whether one kind of class C failure has become too common to go on with."""
    return alike >= constants.minor_minimum and alike > constants.minor_share * planned


def retry_delay(passes_done: int, retry_after: float, jitter: float, constants: Constants) -> float:
    """Seconds until the next pass. `jitter`, from 0 to 1, adds up to a quarter."""
    backoff = constants.retry_delay.total_seconds() * 2.0 ** min(passes_done - 1, 30) * (1 + jitter / 4)
    longest = max(constants.max_retry_delay, constants.retry_delay).total_seconds()
    return min(max(backoff, retry_after), longest)
