from myapp.accounts.views import policy, profile, second_factor, sign_in, single_sign_on, tokens

__all__ = ["policy", "profile", "second_factor", "sign_in", "single_sign_on", "tokens"]
