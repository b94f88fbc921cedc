from myapp.oauth.views import applications, connections, consent, discovery, protocol

__all__ = ["applications", "connections", "consent", "discovery", "protocol"]
