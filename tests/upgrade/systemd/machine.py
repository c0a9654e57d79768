"""A throw-away Debian machine with real systemd. It reaches nothing but the sandbox's fakes on this one.

Building it takes root, debootstrap, QEMU, socat and ssh. Folders are copied in at their own paths.
"""

import shlex
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil

from belay_upgrade.waiting import wait_out

USER = "bot"
PROJECT = Path(__file__).parents[3]
PACKAGES = (
    "systemd systemd-sysv udev dbus dbus-user-session libpam-systemd linux-image-cloud-amd64 openssh-server "
    "sudo socat git procps python3 libsqlite3-0 libffi8 libreadline8 libbz2-1.0 ca-certificates"
).split()
HOST = "10.0.2.100"
BOOT_SECONDS = 900
# Emulated, it takes minutes to compile what the command imports, and the bot's user could not save it.
COMPILE = (
    "import belay_cli.main, belay_cli.upgrade_view, belay_upgrade.operations, belay_upgrade.status; "
    "belay_cli.main.build_app()"
)


def run(*command, **options):
    subprocess.run(list(map(str, command)), check=True, **options)


def base_system(cache):
    """It is kept between runs, since it takes minutes."""
    tree = cache / "debian"
    if not (tree / "complete").exists():
        run("rm", "-rf", tree)
        run("debootstrap", "--variant=minbase", f"--include={','.join(PACKAGES)}", "bookworm", tree)
        (tree / "complete").touch()
    return tree


class Machine:
    def __init__(self, cache, sandbox, variables):
        self.folder, self.variables, self._qemu = cache / "machine", variables, None
        self._base, self._key = base_system(cache), self.folder / "key"
        listening = (each for each in psutil.Process().net_connections() if each.status == psutil.CONN_LISTEN)
        self._fakes = sorted({each.laddr.port for each in listening})
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            self._ssh_port = free.getsockname()[1]
        run("rm", "-rf", self.folder)
        self.folder.mkdir()
        self._build(sandbox)

    def _build(self, sandbox):
        tree, home = self.folder / "tree", sandbox.env["HOME"]
        run("cp", "-a", self._base, tree)
        code = [PROJECT / name for name in ("cli", "plugin", "regression", "upgrade", "tests")]
        pythons = {Path(sys.prefix), Path(sys.base_prefix)} - {Path("/usr")}
        run("cp", "-a", "--parents", sandbox.root, *code, *pythons, tree, cwd="/")
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self._key)
        files = {
            "etc/hosts": "127.0.0.1 localhost machine\n",
            "etc/tmpfiles.d/tmp.conf": "d /tmp 1777\n",  # a boot would empty it, and Python may be there
            "etc/hostname": "machine\n",
            "etc/systemd/network/all.network": "[Match]\nType=ether\n[Network]\nAddress=10.0.2.15/24\n",
            "etc/ssh/keys": self._key.with_suffix(".pub").read_text(),
            "etc/ssh/sshd_config.d/keys.conf": "AuthorizedKeysFile /etc/ssh/keys\n",
            "etc/systemd/system/fake@.service": (
                f"[Service]\nExecStart=socat TCP-LISTEN:%i,bind=127.0.0.1,fork,reuseaddr TCP:{HOST}:%i\n"
                "[Install]\nWantedBy=multi-user.target\n"
            ),
        }
        environment = "".join(f'Environment="{name}={value}"\n' for name, value in self.variables.items())
        for manager in ("system", "user"):
            files[f"etc/systemd/{manager}/hermes-gateway.service.d/fakes.conf"] = f"[Service]\n{environment}"
        for name, content in files.items():
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            (tree / name).write_text(content)
        fakes = " ".join(f"fake@{port}" for port in self._fakes)
        setup = f"""
            env -i PATH=/usr/bin {shlex.quote(sys.executable)} -c '{COMPILE}'
            useradd --home-dir {shlex.quote(home)} --password '*' --shell /bin/bash {USER}
            chown -R {USER}: {shlex.quote(str(sandbox.root))}
            chmod o+x /root
            systemctl mask --quiet apt-daily.timer apt-daily-upgrade.timer e2scrub_reap.service fstrim.timer
            systemctl enable --quiet systemd-networkd {fakes}
        """
        run("chroot", tree, "sh", "-ec", setup)
        run("mkfs.ext4", "-q", "-d", tree, self.folder / "disk.raw", "8G")
        run("rm", "-rf", tree)

    @contextmanager
    def fresh(self):
        """What is done to the machine in this block is forgotten."""
        overlay = ("-b", self.folder / "disk.raw", "-F", "raw", "-f", "qcow2", self.folder / "disk.qcow2")
        run("qemu-img", "create", "-q", *overlay)
        try:
            self.boot()
            yield self
        finally:
            self.cut_the_power()

    def boot(self):
        routes = [f"guestfwd=tcp:{HOST}:{port}-cmd:socat - TCP:127.0.0.1:{port}" for port in self._fakes]
        network = ["user,model=virtio,restrict=on", f"hostfwd=tcp:127.0.0.1:{self._ssh_port}-:22", *routes]
        options = {
            "accel": "tcg",
            "cpu": "Nehalem",
            "smp": "1",
            "m": "4096",
            "kernel": next(self._base.glob("boot/vmlinuz-*")),
            "initrd": next(self._base.glob("boot/initrd.img-*")),
            "append": "root=/dev/vda rw console=ttyS0",
            "drive": f"file={self.folder / 'disk.qcow2'},if=virtio",
            "nic": ",".join(network),
            "display": "none",
            "serial": f"file:{self.folder / 'console.log'}",
        }
        words = [word for name, value in options.items() for word in (f"-{name}", str(value))]
        self._qemu = subprocess.Popen(["qemu-system-x86_64", *words], stdin=subprocess.DEVNULL)
        assert not wait_out(lambda: self.ssh("true").stderr or None, BOOT_SECONDS)

    def cut_the_power(self):
        if self._qemu:
            self._qemu.kill()
            self._qemu.wait()

    def ssh(self, *command, user=USER):
        """It runs in a login session, as an operator's command does."""
        settings = "BatchMode=yes ConnectTimeout=20 StrictHostKeyChecking=no UserKnownHostsFile=/dev/null"
        options = [word for each in f"{settings} LogLevel=error".split() for word in ("-o", each)]
        line = shlex.join(
            ["env", *(f"{name}={value}" for name, value in self.variables.items()), *map(str, command)]
        )
        ssh = [
            "ssh",
            "-F",
            "none",
            "-i",
            self._key,
            "-p",
            str(self._ssh_port),
            *options,
            f"{user}@127.0.0.1",
            line,
        ]
        return subprocess.run(ssh, stdin=subprocess.DEVNULL, capture_output=True, text=True)

    def output(self, *command, user=USER):
        done = self.ssh(*command, user=user)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout
