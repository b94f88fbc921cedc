from myapp.analysis.operations import describing, querying

__all__ = ["describing", "querying"]
