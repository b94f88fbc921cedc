def printable(text: str) -> str:
    """Someone's text must not forge a line of output, or drive the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def encoding_of(data: bytes) -> str | None:
    """The likeliest encoding of a text file, or None if it is not text."""
    import chardet  # Large, and seldom needed.

    # Among all encodings, a Windows file with a euro sign passes for a DOS code page.
    found = chardet.detect(
        data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(data) + 1
    )
    return found["encoding"]
