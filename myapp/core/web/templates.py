"""Compiling a page's templates takes ten times as long as drawing it, so it is done ahead."""

import threading

from flask import Flask


def compile_templates(app: Flask) -> None:
    for name in app.jinja_loader.list_templates() if app.jinja_loader else ():
        app.jinja_env.get_template(name)


def compile_templates_in_background(app: Flask) -> None:
    """For a web process, which meanwhile answers as usual."""
    threading.Thread(target=compile_templates, args=(app,), name="templates", daemon=True).start()
