"""Python loads this into every process of a run that is steered in time."""

import datetime
import math
import os
import threading
import time
from collections.abc import Callable
from typing import Any

LONGEST_KEPT = 5.0
real_time, real_sleep, real_strftime = time.time, time.sleep, time.strftime
real_wait = threading.Event.wait


class Clock:
    shift = float(os.environ.get("CLOCK_SHIFT", "0"))


def now() -> float:
    return real_time() + Clock.shift


def skipped(seconds: float) -> float:
    """What is left of a wait. The clock jumps over the rest."""
    if not LONGEST_KEPT < seconds < math.inf:
        return seconds
    kept = 0.5 + 0.02 * math.log(seconds / LONGEST_KEPT)
    Clock.shift += seconds - kept
    return kept


def at_present(real: Callable[[float], object]) -> Callable[..., object]:
    return lambda seconds=None: real(now() if seconds is None else seconds)


class ShiftedDatetime(datetime.datetime):
    @classmethod
    def now(cls, tz: datetime.tzinfo | None = None) -> Any:
        return cls.fromtimestamp(now(), tz)

    @classmethod
    def utcnow(cls) -> Any:
        return cls.now(datetime.timezone(datetime.timedelta())).replace(tzinfo=None)


def hurry() -> None:
    import asyncio  # slow to load, and only a hurried run needs it

    real_later: Any = asyncio.BaseEventLoop.call_later
    replace(time, sleep=lambda seconds: real_sleep(skipped(seconds)))
    replace(threading.Event, wait=lambda self, timeout=None: real_wait(self, timeout and skipped(timeout)))
    replace(
        asyncio.BaseEventLoop,
        call_later=lambda self, delay, *rest, **named: real_later(self, skipped(delay), *rest, **named),
    )


def replace(owner: object, **members: object) -> None:
    for name, member in members.items():
        setattr(owner, name, member)


replace(time, time=now, time_ns=lambda: int(now() * 1e9))
replace(time, **{name: at_present(getattr(time, name)) for name in ("localtime", "gmtime", "ctime")})
replace(time, strftime=lambda form, parts=None: real_strftime(form, parts or time.localtime()))
replace(datetime, datetime=ShiftedDatetime)
if os.environ.get("CLOCK_HURRY"):
    hurry()
