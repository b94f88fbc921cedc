"""Characters that change how text reads without being seen."""

import re

from markupsafe import Markup

# Unicode's Bidi_Control, which can show "gpj.exe" as "exe.jpg", and tags, which spell unseen text.
INVISIBLE = "\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069\U000e0000-\U000e007f"
_ONE = re.compile(f"[{INVISIBLE}]")


def spell_out_invisible(html: Markup) -> Markup:
    """For what someone is asked to approve: each is spelt out, as [U+202E], and so does nothing."""
    return Markup(_ONE.sub(lambda found: f"[U+{ord(found[0]):04X}]", html))  # noqa: S704
