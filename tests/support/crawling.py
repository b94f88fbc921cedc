"""Follows a workspace's links as one person, without a browser."""

from collections import deque
from html.parser import HTMLParser
from urllib.parse import parse_qs, urldefrag, urljoin, urlsplit

from werkzeug.exceptions import HTTPException

from myapp.core.guards import access_of

_SITE = "http://localhost"


class _Offers(HTMLParser):
    """The (method, address) of every link, form, button, script, style and picture of a page."""

    def __init__(self, html):
        super().__init__()
        self.found = []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        self.found += [("GET", given[name]) for name in ("href", "src") if given.get(name)]
        if given.get("formaction"):
            self.found.append(("POST", given["formaction"]))
        if tag == "form" and given.get("method") == "post":
            self.found.append(("POST", given.get("action", "")))


class Crawl:
    """Opens one address for each route and set of query arguments.

    A form is not sent, but it must lead to a route whose guard lets the person through.
    """

    def __init__(self, ws, user):
        self._ws, self._client = ws, ws.web(user)
        with ws.acting_as(user) as actor:
            self._actor = actor
        # The first address of each endpoint that answered with a page.
        self.pages = {}
        self.dead = []
        seen, kinds = set(), set()
        waiting = deque([("GET", f"{_SITE}/", "")])
        while waiting:
            method, url, source = waiting.popleft()
            if (method, url) in seen or not url.startswith(f"{_SITE}/"):
                continue
            seen.add((method, url))
            try:
                endpoint, arguments = self._route(method, url)
            except HTTPException as error:
                self.dead.append(f"{source}: {method} {url} is {error.code}")
                continue
            query = frozenset(parse_qs(urlsplit(url).query))
            kind = (method, endpoint, query, arguments.get("filename"))
            if kind in kinds:
                continue
            kinds.add(kind)
            if method == "GET":
                waiting += self._open(endpoint, url, source)
            elif not self._may_send(endpoint):
                self.dead.append(f"{source}: POST {url} would be refused")

    def _route(self, method, url):
        return self._ws.app.url_map.bind("localhost").match(urlsplit(url).path, method)

    def _may_send(self, endpoint):
        access = access_of(self._ws.app.view_functions[endpoint])
        with self._ws.context():
            return access is None or access.allows(self._actor)

    def _open(self, endpoint, url, source):
        with self._client.get(url) as response:
            if response.status_code >= 400:
                self.dead.append(f"{source}: GET {url} is {response.status_code}")
            elif response.location:
                return [("GET", urljoin(url, response.location), url)]
            elif response.mimetype == "text/html":
                self.pages.setdefault(endpoint, url.removeprefix(_SITE))
                return [
                    (method, urldefrag(urljoin(url, address)).url, url)
                    for method, address in _Offers(response.text).found
                ]
        return []
