"""What to type into each of the common clients."""

import json
import shlex
from dataclasses import dataclass


@dataclass(frozen=True)
class Guide:
    key: str
    name: str
    steps: str
    snippet: str
    # It calls from its maker's servers, not from the user's computer.
    hosted: bool = False


def guides_for(url: str) -> list[Guide]:
    def servers(key: str, **entry: object) -> str:
        return json.dumps({key: {"monark": entry}}, indent=2)

    return [
        Guide(
            "claude",
            "Claude",
            "Under Customize → Connectors, add a custom connector with this address. "
            "On a Team or Enterprise plan, an owner adds it.",
            url,
            hosted=True,
        ),
        Guide(
            "claude-code",
            "Claude Code",
            "Run this, then type /mcp in Claude Code to sign in.",
            f"claude mcp add --transport http monark {shlex.quote(url)}",
        ),
        Guide(
            "chatgpt",
            "ChatGPT",
            "Under Settings → Apps, switch on developer mode, "
            "create an app with this address and choose OAuth.",
            url,
            hosted=True,
        ),
        Guide(
            "codex",
            "Codex",
            "Run these two commands.",
            f"codex mcp add monark --url {shlex.quote(url)}\ncodex mcp login monark",
        ),
        Guide(
            "cursor",
            "Cursor",
            "Put this in ~/.cursor/mcp.json, then sign in under Customize → MCPs.",
            servers("mcpServers", url=url),
        ),
        Guide(
            "vscode",
            "VS Code",
            "Put this in .vscode/mcp.json, then start the server from that file.",
            servers("servers", type="http", url=url),
        ),
        Guide(
            "local",
            "Other clients",
            "A client that can only start local programs connects through mcp-remote, which needs Node.",
            servers("mcpServers", command="npx", args=["-y", "mcp-remote", url]),
        ),
        Guide(
            "token",
            "With a token",
            "A client or script that cannot sign in sends an API token instead.",
            servers("mcpServers", type="http", url=url, headers={"Authorization": "Bearer mrk_…"}),
        ),
    ]
