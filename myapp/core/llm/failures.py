"""Whatever goes wrong between us and a provider, as one plain sentence."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

import httpx2

from myapp.core.llm.choice import Endpoint
from myapp.core.llm.messages import ModelError, PicturesRefused, PromptTooLong, RequestRefused

log = logging.getLogger(__name__)

# The longest silence that is waited out. A model on a small machine reads a long prompt slowly.
TIMEOUT = httpx2.Timeout(180, connect=10)
RETRIES = 1
LISTING_SECONDS = 15

_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|prompt is too long|input token count", re.I
)
_ABOUT_PICTURES = re.compile(r"\bimage|\bvision\b|multi-?modal", re.I)


def broke_off() -> ModelError:
    return ModelError("The model's answer broke off before its end.", retryable=True)


def filtered() -> ModelError:
    return ModelError("The provider's content filter stopped this answer.")


def in_stream(error: dict[str, object], target: Endpoint) -> ModelError:
    """An error that came as an event, after the status 200."""
    statuses = {"rate_limit_exceeded": 429, "insufficient_quota": 429, "invalid_prompt": 400}
    return _refusal(statuses.get(str(error.get("code")), 200), _detail(error, target))


@contextmanager
def explained(sdk: ModuleType, target: Endpoint) -> Iterator[None]:
    """Both SDKs name their exceptions alike."""
    try:
        yield
    except (sdk.APITimeoutError, httpx2.TimeoutException):
        raise ModelError("The model took too long to answer.", retryable=True) from None
    except sdk.APIConnectionError:
        raise ModelError("The model could not be reached.", retryable=True) from None
    except httpx2.HTTPError:
        raise broke_off() from None
    except sdk.APIError as error:
        raise _refusal(getattr(error, "status_code", 200), _detail(error.body, target)) from None
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        log.warning("%s sent something unreadable: %s", target.model, type(error).__name__)
        raise ModelError("The model's server sent something that could not be read.") from None


def _refusal(status: int, detail: str) -> ModelError:
    if status in (401, 403):
        return ModelError("The model's provider refused the API key. An admin must check it.")
    if status == 429:
        message = f"The model's rate limit or quota was reached. Try again in a moment. {detail}"
        return ModelError(message.strip(), retryable=True)
    if status == 413 or (status in (200, 400) and _TOO_LONG.search(detail)):
        return PromptTooLong("This is more than the model can read at once.")
    if _ABOUT_PICTURES.search(detail):  # llama.cpp says so with the status 500.
        return PicturesRefused(f"The model's provider refused the request ({status}). {detail}")
    if 400 <= status < 500:
        kind = RequestRefused if status in (400, 422) else ModelError
        return kind(f"The model's provider refused the request ({status}). {detail}".strip())
    return ModelError(f"The model's provider had an error. {detail}".strip(), retryable=True)


def _detail(body: object, target: Endpoint) -> str:
    """The provider's own words. A proxy's HTML page has none worth showing."""
    if isinstance(body, list) and body:
        body = body[0]
    if isinstance(body, dict):
        body = body.get("error", body)
        body = body.get("message") if isinstance(body, dict) else body
    if not isinstance(body, str) or body.lstrip().startswith("<"):
        return ""
    return (body.replace(target.key, "…") if len(target.key) > 8 else body)[:300]
