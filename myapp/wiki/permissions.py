from myapp.core.permissions import MEMBER, MEMBER_AND_VIEWER, Permission

READ = "wiki.read"
CREATE = "wiki.create"
UPDATE = "wiki.update"
DELETE = "wiki.delete"
AUTHOR = "wiki:author"

PERMISSIONS = [
    Permission(READ, "Read wiki pages", roles=MEMBER_AND_VIEWER),
    Permission(CREATE, "Create wiki pages", writes=True, roles=MEMBER),
    Permission(UPDATE, "Rename and move wiki pages", writes=True, roles=MEMBER),
    Permission(DELETE, "Delete and restore wiki pages", writes=True, roles=MEMBER),
    Permission(AUTHOR, "Edit the text of wiki pages", writes=True, opt_in=True, roles=MEMBER),
]
