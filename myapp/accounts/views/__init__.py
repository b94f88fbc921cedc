from myapp.accounts.views import profile, sign_in, tokens

__all__ = ["profile", "sign_in", "tokens"]
