import subprocess
import sys

import pytest
from redis import Redis

from myapp.core.errors import RateLimited
from myapp.core.web.ratelimit import throttle
from tests.support.mcp import Mcp
from tests.support.programs import wait_for
from tests.support.servers import ROOT

pytestmark = pytest.mark.one_database


def first_refusal(client):
    """A busy machine may spread a few calls over several windows, so keep calling."""

    def refusal():
        *_, last = (client.post("tools/list") for _ in range(3))
        return last if last.status_code == 429 else None

    return wait_for(refusal, what="a 429")


@pytest.mark.parametrize("shared", [False, True], ids=["memory", "redis"])
def test_each_credential_has_its_own_limit(ws, monkeypatch, request, shared):
    monkeypatch.setattr(ws.settings, "rate_limit", 2)
    if shared:
        monkeypatch.setattr(ws.settings, "redis_url", request.getfixturevalue("redis_url"))
    busy, calm = Mcp(ws.with_token(ws.member)), Mcp(ws.with_token(ws.member))
    refused = first_refusal(busy)
    assert refused.headers["Retry-After"] == "1"
    assert "2 requests a second" in refused.json["error"]["message"]
    assert calm.post("tools/list").status_code == 200
    wait_for(lambda: busy.post("tools/list").status_code == 200, what="the next window")


USE_ONCE = """
import sys
from flask import Flask
from myapp.core.web.ratelimit import throttle
from myapp.core.settings import Settings

app = Flask("other")
app.extensions["monark.settings"] = Settings(redis_url=sys.argv[1])
with app.app_context():
    throttle("shared", limit=2, seconds=600, message="Slow down.")
"""


def test_processes_share_their_counts_through_redis(ws, monkeypatch, redis_url):
    monkeypatch.setattr(ws.settings, "redis_url", redis_url)
    subprocess.run([sys.executable, "-c", USE_ONCE, redis_url], cwd=ROOT, check=True)
    with ws.context():
        throttle("shared", limit=2, seconds=600, message="Slow down.")
        with pytest.raises(RateLimited) as refusal:
            throttle("shared", limit=2, seconds=600, message="Slow down.")
    assert 500 < refusal.value.retry_after <= 600


def test_limits_still_hold_when_redis_goes_away(ws, monkeypatch, redis_url, caplog):
    monkeypatch.setattr(ws.settings, "rate_limit", 2)
    monkeypatch.setattr(ws.settings, "redis_url", redis_url)
    client = Mcp(ws.with_token(ws.member))
    assert client.post("tools/list").status_code == 200
    Redis.from_url(redis_url, retry=None).shutdown(nosave=True)
    assert first_refusal(client)
    assert "Redis is not answering" in caplog.text
