"""ETag and If-Match, for what operators edit."""

from app.api.endpoints import Call, HttpAnswer
from app.operators.versions import Expected
from boards import exact_json


def expected(call: Call) -> Expected:
    header = call.headers.get(b"if-match", b"*").decode("latin-1").strip()
    # A proxy that compresses an answer marks its tag as weak.
    return None if header == "*" else [tag.strip().removeprefix("W/").strip('"') for tag in header.split(",")]


def tagged(answer: object, version: str, status: int = 200) -> HttpAnswer:
    headers = [(b"content-type", b"application/json"), (b"cache-control", b"no-store")]
    return HttpAnswer(status, [*headers, (b"etag", f'"{version}"'.encode())], exact_json.encode(answer))
