"""Checks of a page in Chromium, in whatever state a test has put it."""

from axe_playwright_python.sync_playwright import Axe

# Colours that are on their way to the other theme's would be judged half-way.
END_FADES = "document.getAnimations().forEach((one) => one.transitionProperty && one.finish())"


def assert_usable(page):
    """By axe, in light and in dark, and at a phone's width."""
    for theme, width in (("dark", 375), ("light", 1280)):
        page.evaluate(f"document.documentElement.dataset.bsTheme = '{theme}'")
        page.set_viewport_size({"width": width, "height": 800})
        page.evaluate(END_FADES)
        found = Axe().run(page, options={"runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"]})
        assert not found.violations_count, found.generate_report()
        assert page.evaluate("main.scrollWidth <= main.clientWidth + 1")
