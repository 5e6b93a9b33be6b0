"""Start a real Label Studio on loopback, with SQLite, its own data folder and no outbound calls."""

import importlib.util
import json
import logging
import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from ls_misc.errors import InputError, ServerError

logger = logging.getLogger(__name__)

ADMIN = "admin@example.com"
_START_SECONDS = 600
# Label Studio reads its database, storage and more from the environment. Passing on only these
# keeps the demo away from a real installation on the same machine.
_INHERITED = ("PATH", "HOME", "LANG", "TMPDIR", "TEMP", "SYSTEMROOT", "USERPROFILE", "APPDATA")


@dataclass(frozen=True)
class LocalServer:
    url: str
    password: str = field(repr=False)
    token: str = field(repr=False)
    process: subprocess.Popen[bytes]


@contextmanager
def local_server(folder: Path, port: int = 0) -> Iterator[LocalServer]:
    """Run the server for the length of the block. Port 0 picks a free one."""
    if importlib.util.find_spec("label_studio") is None:
        raise InputError(
            "Label Studio is not installed. It needs Python 3.10 to 3.13. With one of those, run "
            'this in the ls-misc folder: pip install ".[demo]"'
        )
    port = free_port(port)
    folder = folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    password, token = _account(folder / "account.json")
    command = [sys.executable, "-c", "from label_studio.server import main; main()", "start"]
    command += ["--no-browser", "--internal-host", "127.0.0.1", "--port", str(port)]
    logger.info("Starting Label Studio in %s. The first start takes about a minute.", folder)
    with (folder / "server.log").open("wb") as log:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=_environment(folder, password, token),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
    try:
        server = LocalServer(f"http://127.0.0.1:{port}", password, token, process)
        _wait_until_ready(server, folder / "server.log")
        yield server
    finally:
        process.terminate()
        try:
            process.wait(timeout=10)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def free_port(wanted: int) -> int:
    """Return ``wanted`` if it is free, or any free port for 0. Raises ``InputError`` otherwise.

    Label Studio would move to the next port without saying so.
    """
    try:
        with socket.create_server(("127.0.0.1", wanted)) as probe:
            return int(probe.getsockname()[1])
    except OSError:
        raise InputError(
            f"Port {wanted} is in use or reserved. Pick another with --port."
        ) from None


def _account(path: Path) -> tuple[str, str]:
    """The admin's password and token, read from ``path`` or made and stored there.

    The server takes them only on its first start, so they must be kept.
    """
    if not path.exists():
        if any(path.parent.iterdir()):
            raise InputError(
                f"{path.parent} holds files that are not the demo's. Give --data-dir a new folder."
            )
        path.touch(mode=0o600)
        path.write_text(json.dumps([secrets.token_urlsafe(9), secrets.token_hex(20)]))
    try:
        password, token = json.loads(path.read_text())
    except (ValueError, TypeError):
        raise InputError(f"{path} is damaged. Give --data-dir a new folder.") from None
    return password, token


def _environment(folder: Path, password: str, token: str) -> dict[str, str]:
    settings = {
        "BASE_DATA_DIR": str(folder),
        "USERNAME": ADMIN,
        "PASSWORD": password,
        "USER_TOKEN": token,
        "ENABLE_LEGACY_API_TOKEN": "true",
        "DISABLE_SIGNUP_WITHOUT_LINK": "true",
        "COLLECT_ANALYTICS": "false",
        "LATEST_VERSION_CHECK": "false",
        "SENTRY_DSN": "",
        "FRONTEND_SENTRY_DSN": "",
        "FEATURE_FLAGS_OFFLINE": "true",
        # Lets `ls-misc listen`, on loopback too, receive webhooks, and a model there predict.
        "SSRF_PROTECTION_ENABLED": "false",
        "ML_BLOCK_LOCAL_IP": "false",
    }
    return {
        **{name: os.environ[name] for name in _INHERITED if name in os.environ},
        **{f"XDG_{kind}_HOME": str(folder / "xdg") for kind in ("CONFIG", "DATA", "CACHE")},
        **{f"LABEL_STUDIO_{name}": value for name, value in settings.items()},
    }


def _wait_until_ready(server: LocalServer, log: Path) -> None:
    deadline = time.monotonic() + _START_SECONDS
    with httpx.Client(timeout=30, trust_env=False) as http:
        while server.process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if http.get(f"{server.url}/health").is_success:
                    return
            time.sleep(0.5)
    raise ServerError(f"Label Studio did not start. Its log says why: {log}")
