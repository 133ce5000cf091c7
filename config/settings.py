"""The one settings object. Each field is a key in the TOML file and a PLATES_* variable."""

import dataclasses
import os
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any

ENV_PREFIX = "PLATES_"
_RANGES = {
    "port": (1, 65_535),
    "workers": (1, 256),
    "shards": (1, 64),
    "id_window_seconds": (1, 30 * 86_400),
    "history_days": (1, 3650),
    "history_megabytes": (1, 10**7),
    "trash_days": (0, 365),
    "max_backlog": (10, 10**9),
    "max_requests_in_flight": (1, 10**6),
    "max_live_clients": (1, 10**6),
    "kafka_replication": (1, 32),
}
ROLES = ("follower", "persister", "rebalancer", "jobs", "events")


class SettingsError(Exception):
    pass


@dataclass(frozen=True)
class Settings:
    host: str = "127.0.0.1"
    port: int = 8080
    data: Path = Path("plates-data")
    workers: int = min(os.cpu_count() or 1, 8)
    admin_key: str | None = field(default=None, repr=False)
    log_level: str = "info"

    redis_url: str | None = field(default=None, repr=False)
    redis_prefix: str = "plates"
    redis_replica_reads: bool = False
    redis_maxmemory: str = "0"
    database_url: str | None = field(default=None, repr=False)
    shards: int | None = None

    id_window_seconds: int = 3600
    history_days: int = 30
    history_megabytes: int = 2000
    trash_days: int = 7
    max_backlog: int = 200_000
    max_requests_in_flight: int = 2048
    max_live_clients: int = 5000

    kafka_bootstrap: str | None = None
    kafka_log_topic: str = "plates-log"
    kafka_events_topic: str = "score-events"
    kafka_dead_letter_topic: str = "score-events-dead"
    kafka_group: str = "plates"
    kafka_replication: int | None = None
    kafka_security_protocol: str = "PLAINTEXT"
    kafka_sasl_mechanism: str | None = None
    kafka_sasl_username: str | None = None
    kafka_sasl_password: str | None = field(default=None, repr=False)
    kafka_ssl_cafile: str | None = None
    kafka_ssl_certfile: str | None = None
    kafka_ssl_keyfile: str | None = None

    @property
    def roles(self) -> list[str]:
        return [role for role in ROLES if role != "events" or self.kafka_bootstrap]

    @property
    def address(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def url(self) -> str:
        """Where this machine reaches the service."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://{dataclasses.replace(self, host=host).address}"

    @property
    def admin_key_file(self) -> Path:
        return self.data / "admin-key"

    @property
    def url_file(self) -> Path:
        """Where a running service leaves its address for the other commands."""
        return self.data / "url"

    @property
    def redis_socket(self) -> Path:
        """The private Redis's socket: in the data folder, unless that makes its path too long."""
        socket = self.data / "redis.sock"
        if len(bytes(socket)) < 100:
            return socket
        return Path("/tmp") / f"plates-{sha256(bytes(self.data)).hexdigest()[:16]}" / socket.name

    def as_environment(self) -> dict[str, str]:
        """The variables that give a child process these settings."""
        values = dataclasses.asdict(self)
        return {ENV_PREFIX + name.upper(): str(value) for name, value in values.items() if value is not None}


def load_settings(config_file: Path | None = None, **options: Any) -> Settings:
    """Command-line options win over variables, and variables over the file."""
    import typed_settings  # Slow to import, and `--help` does not need it.

    loaders: list[typed_settings.loaders.Loader] = [
        typed_settings.FileLoader(
            {"*": typed_settings.loaders.TomlFormat(None)}, [f"!{config_file}"] if config_file else []
        ),
        typed_settings.loaders.DictLoader(_from_environment()),
        typed_settings.loaders.DictLoader({k: v for k, v in options.items() if v is not None}),
    ]
    try:
        settings = typed_settings.load_settings(Settings, loaders)
    except typed_settings.exceptions.InvalidSettingsError as error:
        raise SettingsError("; ".join(str(cause) for cause in error.exceptions)) from error
    except (typed_settings.exceptions.ConfigFileLoadError, UnicodeDecodeError) as error:
        raise SettingsError(f"{config_file}: {error}") from error
    except (typed_settings.exceptions.TsError, OSError) as error:
        raise SettingsError(str(error)) from error
    _check(settings)
    return dataclasses.replace(settings, data=settings.data.resolve())


def _from_environment() -> dict[str, Any]:
    # An empty variable, as a compose file leaves it, means "not set".
    names = (setting.name for setting in dataclasses.fields(Settings))
    return {name: value for name in names if (value := os.environ.get(ENV_PREFIX + name.upper()))}


def _check(settings: Settings) -> None:
    for name, (lowest, highest) in _RANGES.items():
        value = getattr(settings, name)
        if value is not None and not lowest <= value <= highest:
            raise SettingsError(f"{name}: {value} is not between {lowest} and {highest}")
    if settings.admin_key is not None and not settings.admin_key.strip():
        raise SettingsError("admin_key: it is blank; leave it out to have one generated")
    if not settings.redis_prefix.replace("-", "").replace("_", "").isalnum():
        raise SettingsError("redis_prefix: use only letters, digits, - and _")
    if settings.log_level.lower() not in ("debug", "info", "warning", "error"):
        raise SettingsError("log_level: use debug, info, warning or error")
