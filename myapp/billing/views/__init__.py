from myapp.billing.views import account, payments, settings, subscriptions

__all__ = ["account", "payments", "settings", "subscriptions"]
