"""Comments, and the Inbox's own pages."""

from benchmarks.wide.case import get, post, submit

READS = [
    get("/api/v1/comments?id=$deal", "paperwork"),
    get("/api/v1/comments?id=$page", "paperwork"),
    get("/comments/people?search=sam", "Sample "),
    get("/search?q=paperwork", "Comment by"),
    get("/search?q=paperwork", "Comment by", who="by-owner"),
    get("/data/deals/comments.csv", "paperwork", grows=True),
    get("/comments/wiki.csv", "paperwork", grows=True),
    get("/inbox/following", "Deal "),
    get("/inbox/settings", "digest"),
]

_COMMENT = "/comments/$comment"
STORIES = [
    [
        post("/comments", {"id": "$deal", "text": "Signed.", "files": (b"Sample", "note.txt")}),
        get(
            "/api/v1/comments?id=$deal&limit=1",
            keep={"comment": r"cmt_\w+", "attached": r"fil_\w+"},
        ),
        get("/comments/files/$attached", "Sample"),
        post(
            "/api/v1/comments",
            json={"id": "$deal", "text": "Thank you, @Sample 1", "replyTo": "$comment"},
            who="admin",
            shows="Thank you",
        ),
        get("/inbox", keep={"note": r"inbox/(\w+)/open"}, note="with a reply"),
        get("/inbox/$note/open", "/data/deals/"),
        post(f"{_COMMENT}/edit", {"text": "Signed and sent."}),
        post(f"{_COMMENT}/resolve", {"resolved": "yes"}),
        post(f"{_COMMENT}/delete", shows="deleted"),
    ],
    [
        post("/inbox/following", {"id": "$company", "follow": "yes"}, shows="will hear"),
        submit("/inbox/settings", {"frequency": "daily"}, shows="Saved"),
    ],
]
