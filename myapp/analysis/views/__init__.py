from myapp.analysis.views import dashboards, library, query, summary, tiles

__all__ = ["dashboards", "library", "query", "summary", "tiles"]
