from myapp.accounts.views import sign_in

__all__ = ["sign_in"]
