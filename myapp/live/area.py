from myapp.core.area import Area

live = Area("live", __name__, title="Live pages")
