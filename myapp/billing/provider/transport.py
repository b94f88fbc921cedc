"""Sends the Stripe library's requests through our one outbound client."""

from collections.abc import Mapping
from typing import Any

import stripe

from myapp.core.net.outbound import OutboundError, fetch


class OutboundTransport(stripe.HTTPClient):
    name = "monark"

    def request(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str] | None,
        post_data: Any = None,
        *,
        _usage: list[str] | None = None,
    ) -> tuple[str, int, Mapping[str, str]]:
        try:
            reply = fetch(
                method.upper(),
                url,
                headers=headers,
                content=post_data.encode() if post_data else None,
                max_bytes=8 * 2**20,
                follow_redirects=False,
            )
        except OutboundError as error:
            raise stripe.APIConnectionError(error.message, should_retry=error.retryable) from None  # type: ignore[no-untyped-call]
        return reply.text, reply.status, reply.headers
