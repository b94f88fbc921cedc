from myapp.forms.delivery import dependents, jobs

__all__ = ["dependents", "jobs"]
