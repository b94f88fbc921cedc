from myapp.core.area import Area

monitoring = Area("monitoring", __name__, title="Monitoring")
