"""Rate limits, counted in Redis where there is one and otherwise in each process."""

import logging
import math
import threading
import time
from contextlib import suppress
from functools import cache

from limits import RateLimitItemPerSecond
from limits.errors import StorageError
from limits.storage import MemoryStorage, RedisStorage
from limits.strategies import FixedWindowRateLimiter

from myapp.core.actor import Actor
from myapp.core.errors import RateLimited
from myapp.core.settings import settings

log = logging.getLogger(__name__)

# After Redis fails to answer, so that not every request waits for it again.
REST_SECONDS = 5

# Until when, by URL.
_left_alone: dict[str, float] = {}
# `limits` imports redis on first use, and a second thread would find it half loaded.
_importing = threading.Lock()


@cache
def _limiter(redis_url: str) -> FixedWindowRateLimiter:
    if not redis_url:
        return FixedWindowRateLimiter(MemoryStorage())
    timeouts = {"socket_timeout": 0.5, "socket_connect_timeout": 0.5}
    with _importing:
        return FixedWindowRateLimiter(RedisStorage(redis_url, wrap_exceptions=True, **timeouts))  # type: ignore[arg-type]


def throttle(key: str, *, limit: int, seconds: int, message: str) -> None:
    """Count one use of `key`, and raise `RateLimited` past `limit` uses in the window."""
    rate = RateLimitItemPerSecond(limit, seconds)
    redis_url = settings().redis_url
    limiter = _limiter(redis_url if time.monotonic() >= _left_alone.get(redis_url, 0) else "")
    try:
        allowed = limiter.hit(rate, key)
    except StorageError:
        log.warning("Redis is not answering, so this process counts rate limits by itself")
        _left_alone[redis_url] = time.monotonic() + REST_SECONDS
        limiter = _limiter("")
        allowed = limiter.hit(rate, key)
    if not allowed:
        wait: float = seconds
        with suppress(StorageError):
            wait = limiter.get_window_stats(rate, key).reset_time - time.time()
        raise RateLimited(message, retry_after=max(1, math.ceil(wait)))


def throttle_credential(actor: Actor) -> None:
    """Apply `MONARK_RATE_LIMIT` to a request at the REST or MCP door."""
    if limit := settings().rate_limit:
        message = f"The limit is {limit} requests a second for each credential."
        throttle(
            f"credential:{actor.credential or actor.user_id}",
            limit=limit,
            seconds=1,
            message=message,
        )
