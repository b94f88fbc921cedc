import threading

import pytest

from myapp.core.db.request_lock import one_at_a_time


@pytest.mark.one_database
def test_a_slow_request_holds_up_no_other(ws):
    api, inside, done = ws.with_token(ws.member), threading.Event(), threading.Event()

    @one_at_a_time
    def slow(_environ, _start_response):
        inside.set()
        done.wait(20)

    holder = threading.Thread(target=slow, args=({"HTTP_AUTHORIZATION": "Bearer slow"}, None))
    holder.start()
    inside.wait()
    try:
        assert api.get("/api/v1/me").status_code == 200
        assert holder.is_alive()
    finally:
        done.set()
        holder.join()
