import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support import program


@pytest.fixture
def write(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture(scope="session")
def postgres():
    """The host and port of a new PostgreSQL server, and the password of its user `auditor`."""
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    programs = Path(installed[-1] if installed else program("initdb")).parent
    # The server refuses to run as root, and another user cannot enter pytest's own temporary folder.
    user = "postgres" if os.geteuid() == 0 else None
    password = "s3cr@t/p%ss:word"
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:

        def call(name, *arguments):
            command = [programs / name, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(password)
        if user:
            for path in (folder, f"{folder}/password"):
                shutil.chown(path, user)
        call(
            "initdb",
            "-U",
            "auditor",
            "-A",
            "scram-sha-256",
            "--pwfile=password",
            "-E",
            "UTF8",
            "--no-sync",
            "--no-locale",
        )
        call("pg_ctl", "start", "-w", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' -F")
        try:
            yield f"127.0.0.1:{port}", password
        finally:
            call("pg_ctl", "stop", "-w", "-m", "immediate")
