"""Background work. Our own table holds the truth; Celery only wakes workers."""
