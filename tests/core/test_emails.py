from email_validator import EmailNotValidError, validate_email
from hypothesis import given
from hypothesis import strategies as st

from myapp.core.util.emails import normalize_email

DOMAINS = ["example.com", "EXAMPLE.org", "xn--bcher-kva.de", "a..b", "b@c.de", "x.invalid", ""]


@given(st.text("aB1._+- @é", max_size=6), st.sampled_from(DOMAINS))
def test_the_quick_way_agrees_with_the_full_check(name, domain):
    text = f"{name}@{domain}"
    try:
        expected = validate_email(text.strip(), check_deliverability=False, test_environment=True)
    except EmailNotValidError:
        expected = None
    try:
        found = normalize_email(text)
    except ValueError:
        found = None
    assert found == (expected and expected.normalized)
