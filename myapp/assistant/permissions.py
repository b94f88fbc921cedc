from myapp.core.permissions import MEMBER_AND_VIEWER, Permission

USE_CHAT = "chat.use"
MANAGE_ASSISTANTS = "assistants.manage"

PERMISSIONS = [
    Permission(USE_CHAT, "Chat with the assistant", browser_only=True, roles=MEMBER_AND_VIEWER),
    Permission(
        MANAGE_ASSISTANTS,
        "Set up the model, assistants and tool servers, and see token use",
        writes=True,
        browser_only=True,
        group="Administration",
    ),
]
