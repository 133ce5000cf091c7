"""nginx in front of a service, which it publishes under a path prefix."""

import urllib3

from testbed.certificate import Certificate
from testbed.plates import Plates
from testbed.process import Process, free_port, program

_CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    {folders}
    server {{
        listen 127.0.0.1:{port} {tls};
        location / {{ return 404; }}
        location {prefix}/ {{
            rewrite ^ $request_uri;
            rewrite ^{prefix}(/.*) $1 break;
            return 400;
            proxy_pass {upstream}$uri;
            proxy_http_version 1.1;
            proxy_set_header X-Forwarded-Prefix {prefix};
            proxy_set_header X-Forwarded-Proto $scheme;
            client_max_body_size 4m;
        }}
    }}
}}
"""


class Nginx(Process):
    """`url`, `call` and `admin_key` are as those of the service, so a test can use either."""

    not_ready_errors = Plates.not_ready_errors
    call = Plates.call
    is_ready = Plates.is_ready

    def __init__(self, service, prefix="/games/plates", is_secure=False):
        binary = program("nginx", "/usr/sbin")
        super().__init__()
        self.port, self.prefix, self.admin_key = free_port(), prefix, service.admin_key
        self.url = f"{'https' if is_secure else 'http'}://127.0.0.1:{self.port}{prefix}"
        own = Certificate(self.folder) if is_secure else None
        tls = f"ssl; ssl_certificate {own.file}; ssl_certificate_key {own.key_file}" if own else ""
        self._http = urllib3.PoolManager(maxsize=32, retries=False, timeout=60, ca_certs=own and own.file)
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        folders = " ".join(f"{kind}_temp_path {kind};" for kind in kinds)
        config = self.folder / "nginx.conf"
        config.write_text(
            _CONFIG.format(folders=folders, port=self.port, tls=tls, prefix=prefix, upstream=service.url)
        )
        self.command = [binary, "-p", self.folder, "-c", config, "-e", "stderr"]
