"""The signature on Stripe's webhooks."""


def is_signed_by_stripe(body: bytes, signature: str, secret: str) -> bool:
    import stripe  # Slow to import, and seldom needed.

    try:
        stripe.WebhookSignature.verify_header(
            body, signature, secret, stripe.Webhook.DEFAULT_TOLERANCE
        )
    # The library raises the other two for a body or a header that is not the text it expects.
    except (stripe.SignatureVerificationError, UnicodeError, TypeError):
        return False
    return True
