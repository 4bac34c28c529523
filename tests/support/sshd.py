"""A real sshd on loopback, and an `ssh` for PATH that knows it as the host `cluster`.

`sshd.py FOLDER` prints the folder of that `ssh`, and then answers "drop", "restore" and "refuse"
on its standard input with "ok".
"""

import contextlib
import os
import shlex
import shutil
import socket
import subprocess
import sys
import threading
from pathlib import Path

SSHD = shutil.which("sshd", path="/usr/sbin:/usr/local/sbin:/usr/bin")
PASSED_VARIABLES = ("XDG_RUNTIME_DIR", "LC_ALL", "G_DEBUG", "G_SLICE")
PASSED_VARIABLES += ("ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS")


def make_key(path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return path.with_suffix(".pub").read_text()


class Sshd:
    """Each connection gets an sshd in inetd mode, so that its bytes can be counted and cut."""

    def __init__(self, folder, environment=os.environ):
        self.folder = Path(folder)
        self.home = self.folder / "home"
        self.bin = self.folder / "bin"
        self.command = self.home / ".local" / "bin" / "whyoom"
        self.command.parent.mkdir(parents=True)
        self.command.symlink_to(environment["WHYOOM_CLI"])
        self.n_bytes_sent = 0
        self.n_connections = 0
        self.is_reachable = True
        self.cut_after_bytes = None
        self._clients = []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._configure_server(environment)
        self._configure_client()
        threading.Thread(target=self._accept, daemon=True).start()

    def _configure_server(self, environment):
        if os.geteuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)
        (self.folder / "authorized").write_text(make_key(self.folder / "user"))
        (self.folder / "known").write_text("cluster " + make_key(self.folder / "host"))
        variables = {name: environment[name] for name in PASSED_VARIABLES if name in environment}
        variables |= {"HOME": self.home, "PATH": "/usr/bin:/bin"}
        (self.folder / "sshd_config").write_text(
            f"HostKey {self.folder}/host\n"
            f"AuthorizedKeysFile {self.folder}/authorized\n"
            "AuthenticationMethods publickey\n"
            "StrictModes no\n"
            "SetEnv " + " ".join(f'"{name}={value}"' for name, value in variables.items()) + "\n"
        )

    def _configure_client(self):
        config = self.folder / "ssh_config"
        config.write_text(
            "HostName 127.0.0.1\n"
            f"Port {self._listener.getsockname()[1]}\n"
            "HostKeyAlias cluster\n"
            f"UserKnownHostsFile {self.folder}/known\n"
            f"IdentityFile {self.folder}/user\n"
            "IdentitiesOnly yes\n"
            "KexAlgorithms curve25519-sha256\n"
        )
        self.bin.mkdir()
        words = shlex.join([shutil.which("ssh"), "-F", str(config)])
        (self.bin / "ssh").write_text(f'#!/bin/sh\nexec {words} "$@"\n')
        (self.bin / "ssh").chmod(0o755)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self._clients.append(client)
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        if not self.is_reachable:
            client.close()
            return
        self.n_connections += 1
        ours, theirs = socket.socketpair()
        command = [SSHD, "-i", "-q", "-f", self.folder / "sshd_config"]
        with ours, client, subprocess.Popen(command, stdin=theirs, stdout=theirs):
            theirs.close()
            threading.Thread(target=self._pass_on, args=[client, ours], daemon=True).start()
            self._pass_on(ours, client, counts=True)

    def _pass_on(self, source, target, counts=False):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                if counts:
                    self._count(len(data))
                target.sendall(data)
        for end in (source, target):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def _count(self, n_bytes):
        self.n_bytes_sent += n_bytes
        if self.cut_after_bytes is not None and self.n_bytes_sent > self.cut_after_bytes:
            self.cut_after_bytes = None
            self.cut()

    def cut(self):
        """Ends the connections that are open."""
        for client in list(self._clients):
            with contextlib.suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    def drop(self):
        self.is_reachable = False
        self.cut()

    def restore(self):
        self.is_reachable = True
        (self.folder / "authorized").write_text((self.folder / "user.pub").read_text())

    def refuse(self):
        (self.folder / "authorized").write_text("")
        self.cut()

    def close(self):
        self.drop()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()


def main():
    with contextlib.closing(Sshd(sys.argv[1])) as sshd:
        print(sshd.bin, flush=True)
        for line in sys.stdin:
            getattr(sshd, line.strip())()
            print("ok", flush=True)
    shutil.rmtree(sys.argv[1])


if __name__ == "__main__":
    main()
