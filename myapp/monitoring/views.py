"""What load balancers and Prometheus ask."""

import hmac

from flask import Response, abort, request
from sqlalchemy.exc import SQLAlchemyError

from myapp.core.cluster import uploads_folder
from myapp.core.errors import FolderAway, Unauthenticated
from myapp.core.guards import checks_own_credentials
from myapp.core.settings import settings
from myapp.core.util.ids import digest
from myapp.core.web.responses import json_response
from myapp.monitoring import probes
from myapp.monitoring.area import monitoring


@monitoring.get("/healthz")
@checks_own_credentials
def healthz() -> Response:
    """It looks at nothing, because restarting this process would not bring a database back."""
    return json_response({"status": "ok"})


@monitoring.get("/readyz")
@checks_own_credentials
def readyz() -> Response:
    """Every server shares the disk and Redis, and does most of its work without: those only degrade."""
    others = {"folder": not probes.folder_problem()}
    try:
        vital = {"database": True, "migrations": probes.schema_is_current()}
        if vital["migrations"]:
            uploads_folder()
    except FolderAway:
        others["folder"] = False
    except SQLAlchemyError:
        vital = {"database": False}
    if settings().redis_url:
        others["redis"] = not probes.redis_problem()
    checks = {name: "ok" if sound else "failing" for name, sound in (vital | others).items()}
    if not all(vital.values()):
        return json_response({"status": "unavailable", "checks": checks}, 503)
    return json_response({"status": "ok" if all(others.values()) else "degraded", "checks": checks})


@monitoring.get("/metrics")
@checks_own_credentials
def metrics() -> Response:
    if not settings().metrics_token:
        abort(404)
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    is_right = hmac.compare_digest(digest(token.strip()), digest(settings().metrics_token))
    if scheme.lower() != "bearer" or not is_right:
        refusal = Unauthenticated("Send MONARK_METRICS_TOKEN in the header Authorization: Bearer …")
        response = json_response(refusal.as_json(), refusal.status)
        response.headers["WWW-Authenticate"] = "Bearer"
        return response
    from myapp.monitoring.metrics import metrics_text  # Most processes never need the library.

    return Response(metrics_text(), content_type="text/plain; version=0.0.4; charset=utf-8")
