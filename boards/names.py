"""The form in which players' names are indexed. It is bytes, so every database compares it alike."""

from unicodedata import normalize

import msgspec

MAX_BYTES = 256


class _Named(msgspec.Struct):
    name: str = ""


_NAMED = msgspec.json.Decoder(_Named)


def folded(name: str) -> bytes:
    # Folding makes an i and a dot of the Turkish İ, which nobody would type.
    return normalize("NFKC", normalize("NFKC", name).casefold()).replace("i\u0307", "i").encode()[:MAX_BYTES]


def of_profile(profile: bytes | str) -> bytes | None:
    """None unless its `name` is text."""
    try:
        return folded(_NAMED.decode(profile).name) or None
    except (msgspec.DecodeError, RecursionError):
        return None
