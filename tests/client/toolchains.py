"""Builds the clients as their users do, in folders outside the checkout."""

import os
import shutil
import subprocess
from pathlib import Path

from filelock import FileLock

from testbed.process import missing, program

CLIENTS = Path(__file__).parents[2] / "client"
TYPESCRIPT = CLIENTS / "typescript"
DRIVERS = Path(__file__).parent / "drivers"
JSON_NET = Path(os.environ.get("JSON_NET", "/usr/lib/cli/Newtonsoft.Json-5.0/Newtonsoft.Json.dll"))


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=180, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def node():
    if not (TYPESCRIPT / "node_modules").exists():
        missing("the TypeScript client's tools are not installed; run `make node`")
    return program("node")


def install_typescript(folder):
    node()
    with FileLock(TYPESCRIPT / "node_modules" / ".pack.lock"):
        run("npm", "pack", "--offline", "--pack-destination", folder, cwd=TYPESCRIPT)
    (folder / "package.json").write_text('{"type": "module"}')
    run("npm", "install", "--offline", *folder.glob("plates-client-*.tgz"), cwd=folder)


def compile_csharp(source, folder):
    """Returns the command that runs it."""
    compiler, library = program("mcs"), folder / "Plates.Client.dll"
    if not JSON_NET.exists():
        missing("Json.NET is not installed; JSON_NET names its file")
    common = [compiler, "-langversion:7.1", "-r:System.Net.Http", f"-r:{shutil.copy(JSON_NET, folder)}"]
    run(*common, "-t:library", f"-out:{library}", *(CLIENTS / "csharp" / "Runtime").glob("*.cs"))
    run(*common, f"-r:{library}", f"-out:{folder / 'Game.exe'}", source)
    return [program("mono"), folder / "Game.exe"]
