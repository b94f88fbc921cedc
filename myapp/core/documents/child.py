"""Reads a part of a file, in a child process.

Its libraries decode whatever a file asks for, so it runs with no secrets and within limits.
"""

import base64
import io
import json
from contextlib import suppress
from typing import TYPE_CHECKING, Any, BinaryIO

if TYPE_CHECKING:
    from PIL.Image import Image

# Providers scale a larger picture down to about this.
_LONGEST_SIDE = 1568
_MAX_PIXELS = 64_000_000
_PICTURE_STARTS = (b"\x89PNG\r\n", b"\xff\xd8\xff", b"GIF87a", b"GIF89a")
_SAMPLE_BYTES = 2**20


class Refused(Exception):
    """Its argument is a key of `reading.REFUSALS`."""


def read(content: bytes, asked: dict[str, Any]) -> dict[str, Any]:
    if content.lstrip().startswith(b"%PDF-"):
        return {"kind": "pdf"} | _pdf(content, asked)
    if content.startswith(_PICTURE_STARTS) or (content[:4], content[8:12]) == (b"RIFF", b"WEBP"):
        return {"kind": "image", "picture": _jpeg(_picture(content), asked["picture_bytes"])}
    if asked["is_named_as_binary"]:
        raise Refused("damaged")
    return {"kind": "text", "text": _text(content)[asked["start"] : asked["end"]]}


def _pdf(content: bytes, asked: dict[str, Any]) -> dict[str, Any]:
    import pypdfium2
    from pypdfium2.raw import FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY

    try:
        document = pypdfium2.PdfDocument(content)
    except pypdfium2.PdfiumError as error:
        is_locked = error.err_code in (FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY)
        raise Refused("locked" if is_locked else "damaged") from None
    document.init_forms()
    found, shown = {"pages": len(document)}, asked["page"]
    if shown is None:
        text, has_words = _pdf_text(document, asked["end"])
        if has_words or asked["start"]:
            return found | {"text": text[asked["start"] : asked["end"]]}
        shown = 1
    if shown > len(document):
        return found
    page = document[shown - 1]
    drawn = page.render(scale=_LONGEST_SIDE / max(page.get_size())).to_pil()
    return found | {"page": shown, "picture": _jpeg(drawn, asked["picture_bytes"])}


def _pdf_text(document: Any, length: int) -> tuple[str, bool]:
    """At least `length` characters if there are that many, and whether any are the file's own."""
    parts, has_words = [], False
    for number, page in enumerate(document, 1):
        words = page.get_textpage().get_text_bounded().replace("\r\n", "\n").strip()
        page.close()
        has_words = has_words or bool(words)
        parts.append(f"[Page {number}]\n{words}\n" if words else f"[Page {number} is a picture]\n")
        if (length := length - len(parts[-1])) <= 0:
            break
    return "".join(parts), has_words


def _picture(content: bytes) -> "Image":
    from PIL import Image, ImageOps

    try:
        image = Image.open(io.BytesIO(content), formats=["JPEG", "PNG", "GIF", "WEBP"])
    except Image.DecompressionBombError:
        raise Refused("too_large") from None
    if image.width * image.height > _MAX_PIXELS:
        raise Refused("too_large")
    image.draft("RGB", (_LONGEST_SIDE, _LONGEST_SIDE))
    return ImageOps.exif_transpose(image)


def _jpeg(image: "Image", max_bytes: int) -> str:
    """On white, without the original's metadata, and as large as fits."""
    from PIL import Image

    small, side = image.convert("RGBA"), _LONGEST_SIDE
    while True:
        small.thumbnail((side, side))
        flat, written = Image.new("RGB", small.size, "white"), io.BytesIO()
        flat.paste(small, mask=small)
        flat.save(written, "JPEG", quality=70, optimize=True)
        if written.tell() <= max_bytes:
            return base64.b64encode(written.getvalue()).decode()
        side = max(small.size) * 5 // 6


def _text(content: bytes) -> str:
    from myapp.core.util.text import encoding_of

    with suppress(UnicodeError):
        if b"\0" not in content:
            return content.decode("utf-8-sig")
    if (encoding := encoding_of(content[:_SAMPLE_BYTES])) is None:
        raise Refused("unknown")
    return content.decode(encoding, errors="replace").removeprefix("\ufeff")


def answer(file: BinaryIO, asked: dict[str, Any]) -> str:
    try:
        found = read(file.read(), asked)
    except Refused as refusal:
        found = {"refused": refusal.args[0]}
    except MemoryError:
        found = {"refused": "too_large"}
    except ImportError:
        raise
    except Exception:  # Which error a damaged file raises is up to each decoder.
        found = {"refused": "damaged"}
    return json.dumps(found)
