"""The running service, as the commands see it: where it is, and calls to its HTTP API."""

import functools
import os
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

import click
import msgspec
import urllib3
from click.core import ParameterSource

from boards import exact_json
from boards.definition import Definition
from boards.errors import Invalid, PlatesError, Unavailable
from config.settings import Settings

# Scores never pass through a float.
decode_json = msgspec.json.Decoder(float_hook=Decimal).decode

# How long an import or export waits for a service that is restarting or overloaded.
LONG_WORK_PATIENCE_SECONDS = 60.0
# Verifying or rebalancing a large board answers only when it is done.
_TIMEOUT = urllib3.Timeout(connect=5, read=3600)
# A second apart.
_RETRY = urllib3.Retry(
    allowed_methods=None,
    status_forcelist=range(500, 600),
    backoff_factor=1,
    backoff_max=1,
    raise_on_status=False,
)
_KEY_ADVICE = "set PLATES_ADMIN_KEY, or name the service's folder with --data"


class Remote:
    def __init__(self, url: str, key: str | None, key_advice: str = _KEY_ADVICE) -> None:
        try:
            address = urllib3.util.parse_url(url)
        except urllib3.exceptions.LocationParseError:
            address = urllib3.util.Url()
        if address.scheme not in ("http", "https") or not address.host or address.auth:
            raise Invalid("PLATES_URL: write it like http://127.0.0.1:8080, with no user or password")
        if key and not (key.isascii() and key.isprintable()):
            raise Invalid("PLATES_ADMIN_KEY: a key holds only printable ASCII characters")
        self.url = url.rstrip("/")
        self._key_advice = key_advice
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {})
        self._pool = urllib3.PoolManager(headers=headers, maxsize=4, timeout=_TIMEOUT)

    def call(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        return decode_json(
            self.send(method, path, None if body is None else exact_json.encode(body), query).data
        )

    def every(self, path: str, field: str, cursor: str) -> list[Any]:
        """The items of all pages. `cursor` is the parameter that takes a page's `next`."""
        pages = [self.call("GET", path, limit=1000)]
        while pages[-1]["next"]:
            pages.append(self.call("GET", path, limit=1000, **{cursor: pages[-1]["next"]}))
        return [item for page in pages for item in page[field]]

    def definition(self, board: str) -> Definition:
        answer = self.call("GET", board_path(board))
        fields = {name: answer[name] for name in Definition.__struct_fields__ if name in answer}
        return msgspec.convert(fields | {"webhook": None}, Definition)

    def send(
        self,
        method: str,
        path: str,
        body: bytes | None = None,
        query: dict[str, Any] | None = None,
        patience: float = 0,
        headers: dict[str, str] | None = None,
    ) -> urllib3.BaseHTTPResponse:
        """Tries again for `patience` seconds, so give some only to a request that is safe to repeat."""
        given = {name: value for name, value in (query or {}).items() if value is not None}
        url = self.url + path + (f"?{urlencode(given)}" if given else "")
        sent = {**self._pool.headers, **(headers or {})}
        retries = _RETRY.new(total=int(patience))
        try:
            response = self._pool.request(
                method, url, body=body, headers=sent, retries=retries, redirect=False
            )
        except urllib3.exceptions.HTTPError as error:
            cause = getattr(error, "reason", error)
            raise Unavailable(
                f"no answer from {self.url} ({cause.__cause__ or cause}); is `plates serve` running?"
            ) from None
        if response.status < 300 and "json" in response.headers.get("Content-Type", ""):
            return response
        raise self._failure(response)

    def _failure(self, response: urllib3.BaseHTTPResponse) -> PlatesError:
        try:
            problem = decode_json(response.data)
            kind = Unavailable if response.status >= 500 else PlatesError
            failure = kind(str(problem["detail"]), problem["code"])
        except (msgspec.DecodeError, KeyError, TypeError):
            return Unavailable(f"{self.url} answered HTTP {response.status}, and not as Plates does")
        if response.status == 401:
            failure.detail += f" ({self._key_advice})"
        failure.status = response.status
        return failure


def segment_of_path(name: str) -> str:
    # Dots too: urllib3 would resolve a player named ".." as a step up the path.
    return quote(os.fsencode(name), safe="").replace(".", "%2E")


def board_path(board: str, rest: str = "") -> str:
    return f"/v1/boards/{segment_of_path(board)}{rest}"


def find_service(data: Path | None, is_option: bool) -> Remote:
    """A folder given as an option wins over the variables, which may be set for another service."""
    folder = Settings() if data is None else Settings(data=data)
    url = "" if is_option else os.environ.get("PLATES_URL", "")
    key = os.environ.get("PLATES_ADMIN_KEY", "").strip()
    if url and key:
        return Remote(url, key)
    local_url = _read_if_present(folder.url_file)
    if not (url := url or local_url):
        other = "leave out --data to use PLATES_URL" if is_option else "give --data or PLATES_URL"
        raise Unavailable(f"no service is running in {folder.data}; start `plates serve`, or {other}")
    # A folder that merely happens to be here must not lend its key to some other host.
    lends_key = is_option or (not key and (data is not None or url.rstrip("/") == local_url))
    if lends_key and (own_key := _read_if_present(folder.admin_key_file)):
        file = folder.admin_key_file
        return Remote(url, own_key, f"the key came from {file}; delete it if the service has an admin_key")
    return Remote(url, key)


def _read_if_present(file: Path) -> str:
    return file.read_text().strip() if file.exists() else ""


def talks_to_service(command: Callable[..., None]) -> Callable[..., None]:
    """Adds --data and --json, and passes the service as the first argument."""

    @functools.wraps(command)
    def connected(data: Path | None, as_json: bool, **arguments: Any) -> None:
        context = click.get_current_context()
        context.meta["as_json"] = as_json
        is_option = context.get_parameter_source("data") is ParameterSource.COMMANDLINE
        command(find_service(data, is_option), **arguments)

    with_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
    with_data = click.option(
        "--data",
        type=click.Path(file_okay=False, path_type=Path),
        envvar="PLATES_DATA",
        help="The service's data folder. It wins over PLATES_URL.  [default: ./plates-data]",
    )
    return with_json(with_data(connected))
