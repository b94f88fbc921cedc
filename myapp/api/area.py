from myapp.core.area import Area
from myapp.core.web.session import csrf

api = Area("api", __name__, title="REST API", url_prefix="/api/v1")
csrf.exempt(api)  # It takes tokens only, never a cookie.
