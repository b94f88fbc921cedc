"""The check of an address that an admin types."""

from urllib.parse import urlsplit

from myapp.core.errors import Invalid


def origin_of(url: str, argument: str) -> str:
    """Its scheme, host and port: all of it that is fit for the activity log."""
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or " " in url or not url.isprintable():
        raise Invalid.at(argument, "This must be an address that starts with http:// or https://.")
    if parts.username is not None:
        raise Invalid.at(argument, "Leave the secret out of the address: it has its own field.")
    return f"{parts.scheme}://{parts.netloc}"


def check_secret(secret: str, argument: str) -> None:
    if not (secret.isascii() and secret.isprintable()):
        raise Invalid.at(argument, "This may hold only plain letters, digits and punctuation.")
