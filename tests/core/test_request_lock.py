import threading

import pytest

from myapp.core.db.request_lock import holding_request_lock


@pytest.mark.one_database
def test_a_slow_request_holds_up_no_other(ws):
    api, inside, done = ws.with_token(ws.member), threading.Event(), threading.Event()

    def slow():
        with ws.context(), holding_request_lock():
            inside.set()
            done.wait(20)

    holder = threading.Thread(target=slow)
    holder.start()
    inside.wait()
    try:
        assert api.get("/api/v1/me").status_code == 200
        assert holder.is_alive()
    finally:
        done.set()
        holder.join()
