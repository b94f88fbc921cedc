"""A web server on loopback that notes its requests and gives scripted answers."""

from contextlib import contextmanager

from werkzeug.wrappers import Request, Response

from tests.support.servers import serving


class Website:
    """Each of `answers` is a `Response` or makes one from the request. After them, it says ok."""

    def __init__(self):
        self.url = self.host = ""
        self.requests, self.answers = [], []

    @Request.application
    def __call__(self, request):
        request.get_data()
        self.requests.append(request)
        if not self.answers:
            return Response('{"ok": true}', content_type="application/json")
        answer = self.answers.pop(0)
        return answer if isinstance(answer, Response) else answer(request)


@contextmanager
def website(settings=None):
    """Yields a `Website`, which `settings` allow to be called if they are given."""
    site = Website()
    with serving(site) as site.url:
        site.host = site.url.removeprefix("http://")
        earlier = settings and settings.outbound_allow
        if settings:
            settings.outbound_allow = f"{earlier},{site.host}"
        try:
            yield site
        finally:
            if settings:
                settings.outbound_allow = earlier
