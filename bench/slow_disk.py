"""Makes a service's disk slow, with `slow_disk.c`. It needs a C compiler."""

import subprocess
from pathlib import Path


def with_slow_disk(service, fsync_ms):
    """For a service that has yet to start."""
    if fsync_ms:
        source, library = Path(__file__).with_suffix(".c"), service.folder / "slow_disk.so"
        subprocess.run(
            ["cc", "-shared", "-fPIC", f"-DDELAY_MS={fsync_ms}", source, "-o", library], check=True
        )
        service.environment["LD_PRELOAD"] = str(library)
    return service
