from myapp.forms.operations import filling, managing, submissions

__all__ = ["filling", "managing", "submissions"]
