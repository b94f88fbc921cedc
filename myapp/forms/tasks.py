from myapp.forms.delivery import jobs

__all__ = ["jobs"]
