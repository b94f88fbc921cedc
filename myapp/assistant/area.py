from myapp.assistant.permissions import MANAGE_ASSISTANTS, PERMISSIONS, USE_CHAT
from myapp.core.area import Area
from myapp.core.guards import requires
from myapp.core.navigation import Destination

assistant = Area(
    "assistant",
    __name__,
    title="Assistant",
    permissions=PERMISSIONS,
    destinations=[
        Destination(
            "Assistant",
            "/chat",
            "chat-square-text",
            "Your conversations with the assistant.",
            requires(USE_CHAT),
            order=5,
        ),
        Destination(
            "AI model",
            "/admin/model",
            "cpu",
            "The language model that assistants and automations use.",
            requires(MANAGE_ASSISTANTS),
            section="admin",
            order=50,
        ),
        Destination(
            "Assistants",
            "/admin/assistants",
            "chat-square-text",
            "Each assistant's instructions, model, users and tools.",
            requires(MANAGE_ASSISTANTS),
            section="admin",
            order=51,
        ),
        Destination(
            "Tool servers",
            "/admin/tool-servers",
            "plug",
            "Other MCP servers whose tools an assistant may use.",
            requires(MANAGE_ASSISTANTS),
            section="admin",
            order=52,
        ),
        Destination(
            "AI usage",
            "/admin/usage",
            "speedometer2",
            "How many model tokens each user's conversations have used.",
            requires(MANAGE_ASSISTANTS),
            section="admin",
            order=53,
        ),
    ],
)
assistant.slots.update({"topbar": "assistant/toggle.html", "overlay": "assistant/panel.html"})
