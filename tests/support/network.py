"""A bad connection, for a page in Chromium."""

from contextlib import contextmanager


def slow_down(page, milliseconds=150):
    session = page.context.new_cdp_session(page)
    session.send("Network.enable")
    unlimited = {"offline": False, "downloadThroughput": -1, "uploadThroughput": -1}
    session.send("Network.emulateNetworkConditions", {**unlimited, "latency": milliseconds})


@contextmanager
def lose_answers(page, pattern):
    """A POST reaches the server, and the connection breaks before its answer comes."""

    def cut(route):
        if route.request.method != "POST":
            return route.fallback()
        route.fetch(max_redirects=0)
        return route.abort()

    page.route(pattern, cut)
    yield
    page.unroute(pattern, cut)


def stay_when_asked(page):
    """Answers the browser's questions with Stay, and returns the growing list of their kinds."""
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    return asked
