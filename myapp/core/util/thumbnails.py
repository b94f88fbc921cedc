"""Small pictures of uploaded images, which may be damaged, or built to exhaust memory."""

import io
from pathlib import Path

# Twice the size at which they are shown, for dense screens.
SIZE = (128, 128)
# By the formats that are read. A JPEG is decoded at an eighth of its size, and the others whole.
MAX_PIXELS = {"JPEG": 64_000_000, "PNG": 16_000_000, "GIF": 16_000_000, "WEBP": 16_000_000}


def thumbnail_of(path: Path) -> bytes | None:
    """A JPEG without the original's metadata. None if that is no image, is damaged or is too large."""
    from PIL import Image, ImageOps  # Most processes never need it.

    try:
        with Image.open(path, formats=list(MAX_PIXELS)) as image:
            # Many cameras write MPO, which is a JPEG with further pictures after it.
            if image.width * image.height > MAX_PIXELS.get(image.format or "", MAX_PIXELS["JPEG"]):
                return None
            image.draft("RGB", SIZE)
            small = image.convert("RGBA")
        small.thumbnail(SIZE)
        ImageOps.exif_transpose(small, in_place=True)
    except Exception:  # Which error a damaged file raises is up to each decoder.
        return None
    flat, written = Image.new("RGB", small.size, "white"), io.BytesIO()
    flat.paste(small, mask=small)
    flat.save(written, "JPEG", quality=85)
    return written.getvalue()
