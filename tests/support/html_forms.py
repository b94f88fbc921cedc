"""What a browser would send for a page's inputs, left as they are."""

import re
from html import escape, unescape
from html.parser import HTMLParser
from threading import Barrier, Event
from urllib.parse import urljoin

from myapp.core.web.forms import Form


def csrf_token_in(response):
    return re.search(r'name="csrf-token" content="([^"]+)"', response.text)[1]


def input_values(html):
    """A list of values for each name, without files and buttons."""
    reader = _Inputs()
    reader.feed(re.sub(r"(?s)<template.*?</template>", "", html))
    return {name: values for name, values in reader.values.items() if name and values}


def own_form_values(html, path):
    """Of the first form that posts to the page's own address."""
    action = f'action="{re.escape(escape(path))}"|(?!action=)'
    return input_values(re.search(f'(?s)<form method="post" (?:{action}).*?</form>', html)[0])


class OpenForm:
    """A page's form as it was drawn, which can be left open and sent any number of times."""

    def __init__(self, browser, path, action=None, *, html=None):
        """The first that posts to `action`, or else to the page's own address."""
        self._browser, self.action = browser, action or path
        drawn = post_forms(html or browser.get(path).text, path)
        self.html = next(form for target, form in drawn if target == self.action)
        self.values = input_values(self.html)

    def send(self, changes=None, *, browser=None, **options):
        data = self.values | (changes or {})
        return (browser or self._browser).post(self.action, data=data, **options)

    def drawn_again(self, response):
        return OpenForm(self._browser, response.request.path, self.action, html=response.text)


def validate_together(monkeypatch, count):
    """No request goes on to save until this many have read the stored values."""
    met, validate = Event(), Form.validate
    together = Barrier(count, met.set)

    def after_all_have_begun(*arguments, **options):
        if not met.is_set():
            together.wait(10)
        return validate(*arguments, **options)

    monkeypatch.setattr(Form, "validate", after_all_have_begun)


def post_forms(html, path):
    """The address and the HTML of each form of a page that posts."""
    for form in re.finditer(r'(?s)<form ([^>]*\bmethod="post"[^>]*)>.*?</form>', html):
        action = re.search(r'\baction="([^"]*)"', form[1])
        yield urljoin(path, unescape(action[1]) if action else ""), form[0]


class _Inputs(HTMLParser):
    def __init__(self):
        super().__init__()
        self.values = {}
        # The attributes of the select or textarea that is open, and what it would send.
        self._open, self._held = None, []

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if "disabled" in given:
            return
        if tag in ("select", "textarea"):
            self._open, self._held = given | {"tag": tag}, [""] if tag == "textarea" else []
        elif tag == "option" and self._open:
            if "multiple" in self._open:
                self._held += [given.get("value", "")] if "selected" in given else []
            elif "selected" in given or not self._held:
                self._held = [given.get("value", "")]
        elif tag == "input" and given.get("type") != "file":
            is_box = given.get("type") in ("checkbox", "radio")
            if not is_box or "checked" in given:
                value = given.get("value", "on" if is_box else "")
                self._add(given, [re.sub("[\r\n]", "", value or "")])

    def handle_data(self, text):
        if self._open and self._open["tag"] == "textarea":
            self._held = [re.sub(r"\r\n?|\n", "\r\n", text).removeprefix("\r\n")]

    def handle_endtag(self, tag):
        if self._open and self._open["tag"] == tag:
            self._add(self._open, self._held)
            self._open = None

    def _add(self, control, values):
        self.values.setdefault(control.get("name"), []).extend(values)
