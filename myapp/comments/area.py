from myapp.core.area import Area
from myapp.core.permissions import MEMBER, Permission

WRITE = "comments.write"

comments = Area(
    "comments",
    __name__,
    title="Comments",
    permissions=[Permission(WRITE, "Comment on records and wiki pages", writes=True, roles=MEMBER)],
)
comments.erasures["comment.erased"] = lambda entry: [entry.subject_id]
