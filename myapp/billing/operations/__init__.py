from myapp.billing.operations import mine

__all__ = ["mine"]
