from myapp.forms.views import delivery, filling, staff, submissions

__all__ = ["delivery", "filling", "staff", "submissions"]
