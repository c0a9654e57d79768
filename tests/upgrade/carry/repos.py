"""Real git repositories in miniature: an upstream with three releases, and installs cloned from it."""

import itertools
import os
import subprocess
from pathlib import Path
from textwrap import dedent

from belay_upgrade import carry

TAGS = {"0.17.0": "v2026.6.19", "0.19.1": "v2026.7.30", "0.21.0": "v2026.9.2"}
OLD_SLACK, NEW_SLACK = "gateway/platforms/slack.py", "plugins/platforms/slack/adapter.py"
LOOP = "agent/loop.py"
_clock = itertools.count(1_780_000_000, 2 * 24 * 60 * 60)


class Repo:
    def __init__(self, folder: Path):
        self.folder = folder

    @classmethod
    def create(cls, folder):
        folder.mkdir(parents=True)
        repo = cls(folder)
        repo.git("init", "-q", "--template=", "--initial-branch=main")
        return repo

    def git(self, *arguments, check=True):
        when = f"@{next(_clock)} +0100" if arguments[0] in ("commit", "merge") else "@1780000000 +0100"
        environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_TEST_FSYNC": "0"}
        for role in ("AUTHOR", "COMMITTER"):
            environment |= {
                f"GIT_{role}_NAME": "Zoë Operator",
                f"GIT_{role}_EMAIL": "zoe@example.invalid",
                f"GIT_{role}_DATE": when,
            }
        done = subprocess.run(["git", *arguments], cwd=self.folder, env=environment, capture_output=True)
        assert not (check and done.returncode), done.stderr
        return done.stdout.decode(errors="replace").strip()

    def clone(self, folder, *options):
        self.git("clone", "-q", "--template=", *options, self.folder.as_uri(), folder)
        return Repo(folder)

    def write(self, files):
        """None removes a file, and a pair replaces some text in it."""
        for path, content in files.items():
            file = self.folder / path
            file.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, tuple):
                assert content[0] in file.read_text()
                content = file.read_text().replace(*content, 1)
            if content is None:
                file.unlink()
            else:
                file.write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, message, files):
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.head

    def release(self, version):
        tag = TAGS[version]
        self.commit(f"Release {version}", version_files(version, tag))
        self.git("tag", "-a", "-m", version, tag)

    def read(self, path):
        return (self.folder / path).read_text()

    @property
    def head(self):
        return self.git("rev-parse", "HEAD")

    @property
    def tree(self):
        return self.git("rev-parse", "HEAD^{tree}")


class Install(Repo):
    """A checkout in a Hermes home."""

    @property
    def home(self):
        return self.folder.parent

    def plan(self, to="0.19.1", **options):
        return carry.plan(self.folder, self.home, carry.Request(to, **options), lambda _: None)

    def stage(self, to="0.19.1", **options):
        self.workspace = self.home / "belay" / f"stage-{len([*self.home.glob('belay/stage-*')])}"
        request = carry.Request(to, **options)
        return carry.start(self.folder, self.home, request, self.workspace, lambda _: None)

    def resume(self, *drop):
        return carry.resume(self.workspace, lambda _: None, drop)

    def state(self):
        """All that staging has to leave as it is."""
        files = (path for path in self.folder.rglob("*") if ".git" not in path.parts and path.is_file())
        return self.git("log", "--format=%H"), self.git("status", "-sb"), {f: f.read_bytes() for f in files}


def statuses(result):
    return [(commit.subject, str(commit.status)) for commit in result.commits]


def code(text):
    return dedent(text).lstrip("\n")


def version_files(version, tag):
    return {
        "pyproject.toml": f'[project]\nname = "hermes-agent"\nversion = "{version}"\n',
        "hermes_cli/__init__.py": f'__release_date__ = "{tag[1:]}"\n',
    }


def functions(*names):
    return "".join(
        f"def {name}(event):\n    {name}_text = event.{name}\n    return {name}_text\n\n\n" for name in names
    )


def build_upstream(folder):
    """As in Hermes, the Slack adapter moves and then grows until git no longer knows it."""
    upstream = Repo.create(folder)
    upstream.git("config", "uploadpack.allowFilter", "true")
    upstream.commit("Begin", {"README.md": "Hermes\n", ".gitignore": "venv/\n*.local\n", "old.bin": "x" * 99})
    files = {
        LOOP: "LIMIT = 90\n\n\n" + functions("begin", "step", "finish") + "RETRIES = 3\n",
        OLD_SLACK: functions("connect", "send_reply", "react", "upload"),
        "gateway/platforms/base.py": functions("base"),
        "tests/test_loop.py": "def test_limit():\n    assert 90\n",
        "old.bin": None,
    }
    upstream.commit("Add the agent", files)
    upstream.release("0.17.0")
    upstream.commit("Document the agent", {"docs/agent.md": "The agent\n"})
    upstream.git("branch", "between")
    upstream.commit("Move the Slack adapter", {NEW_SLACK: upstream.read(OLD_SLACK), OLD_SLACK: None})
    grown = functions(*(f"feature_{number}" for number in range(12)))
    upstream.commit("Grow the Slack adapter", {NEW_SLACK: ("def upload", f"{grown}def upload")})
    upstream.commit("Raise the limit", {LOOP: ("LIMIT = 90", "LIMIT = 500")})
    upstream.commit("Add notes", {"notes/release.txt": "new\n", "settings.local": "new\n"})
    upstream.git("add", "--force", "settings.local")
    upstream.release("0.19.1")
    upstream.commit("Fix the retries", {LOOP: ("RETRIES = 3", "RETRIES = 4")})
    upstream.git("branch", "fix")
    upstream.release("0.21.0")
    return upstream
