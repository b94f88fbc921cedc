"""The Celery app, for `celery -A celery_worker worker`."""

from myapp.core.jobs.worker import create_worker
from myapp.factory import create_served_app

celery = create_worker(create_served_app("worker"))
