"""A real ``ls-misc listen`` process, on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import requests

SECRET = "a-secret-for-tests"


def eventually(condition, seconds=90):
    """Wait for a true result, and return it. The limit is for a broken run, not a slow one."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return result


class Listener:
    """It can be started again after it has ended, on the same port and with the same log."""

    def __init__(self, folder, env, secret=SECRET, python=sys.executable):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.url, self.secret = f"http://127.0.0.1:{port}", secret
        self.env = {**env, "LS_MISC_PORT": str(port), "LS_MISC_WEBHOOK_SECRET": secret}
        self.python, self.process = python, None
        self._log = folder / "listener.log"

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        if self.process:
            self.kill()
            print(self.log)

    @property
    def log(self):
        return self._log.read_text()

    def start(self, *options):
        command = [self.python, "-m", "ls_misc", "listen", *map(str, options)]
        with self._log.open("a") as log:
            self.process = subprocess.Popen(
                command, env=os.environ | self.env, stdout=log, stderr=log, start_new_session=True
            )
        eventually(self._is_up)

    def _is_up(self):
        assert self.process.poll() is None, self.log
        with suppress(requests.ConnectionError):
            return self.request("GET", "/health").ok

    def kill(self):
        """``kill -9`` for the listener and its worker, which are a process group of their own."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.process = None

    def request(self, method, path, **options):
        with requests.Session() as http:
            http.trust_env = False
            headers = {"Authorization": f"Bearer {self.secret}"}
            return http.request(method, self.url + path, headers=headers, timeout=120, **options)

    def status(self, project):
        projects = self.request("GET", "/status").json()["projects"]
        return next(status for status in projects if status["project"] == project)
