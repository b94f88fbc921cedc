"""Email addresses."""

from email_validator import EmailNotValidError, validate_email

from myapp.core.errors import quoted


def normalize_email(text: str) -> str:
    """The address in its usual spelling, or `ValueError`. Nothing is looked up."""
    try:
        checked = validate_email(text.strip(), check_deliverability=False, test_environment=True)
    except EmailNotValidError:
        raise ValueError(f"{quoted(text)} is not an email address.") from None
    return checked.normalized
