"""The app, for `flask run` or any WSGI server. `python app.py` serves it, as `monark serve` does."""

if __name__ == "__main__":
    from myapp.cli.serve import serve

    serve()
else:
    from myapp.factory import create_served_app

    app = create_served_app()
