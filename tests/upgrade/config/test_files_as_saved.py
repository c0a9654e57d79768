import pytest

from belay_upgrade.config import ConfigEdit, read_config, read_env, read_profile_config
from belay_upgrade.errors import BadInput, NeedsOperator


@pytest.fixture
def path(tmp_path):
    return tmp_path / "config.yaml"


def edited(path, text, key, value):
    path.write_bytes(text.encode())
    edit = ConfigEdit(path)
    edit.set(key, value)
    edit.save()
    return path.read_bytes().decode()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a:\n    b: 1   # why\n", "a:\n    b: 2   # why\n"),
        ("\ufeffa:\r\n  c: 'x'\r\nd: off", "\ufeffa:\r\n  c: 'x'\r\n  b: 2\r\nd: off"),
        ("a:   # empty\nz: 1\n", "a:   # empty\n  b: 2\nz: 1\n"),
        ("a: ~\n", "a:\n  b: 2\n"),
        ("---\n# Заметка\n", "---\n# Заметка\na:\n  b: 2\n"),
        ("a: {b: 1}\na: {b: 3}\n", "a: {b: 1}\na: {b: 2}\n"),
        ("a:\n  p: |\n    # text\n\n# next\nz: 1\n", "a:\n  p: |\n    # text\n  b: 2\n\n# next\nz: 1\n"),
        ("x: &x {b: 1}\na: *x\n", "x: &x {b: 1}\na: {<<: *x, b: 2}\n"),
        ("x: &x {b: 1}\na:\n  <<: *x\n", "x: &x {b: 1}\na:\n  <<: *x\n  b: 2\n"),
        ("a:\n  b: &n 1\nz: *n\n", "a:\n  b: &n 2\nz: 1\n"),
        ("z: ${TOKEN}\n...\n", "z: ${TOKEN}\na:\n  b: 2\n...\n"),
    ],
)
def test_an_edit_touches_only_its_place(path, before, after):
    assert edited(path, before, "a.b", 2) == after


def test_text_that_yaml_would_read_as_something_else_is_quoted(path):
    assert edited(path, "a: 1\n", "a", "off") == "a: 'off'\n"


def test_a_key_that_would_leak_through_a_merge_is_refused(path):
    with pytest.raises(BadInput, match="by hand"):
        edited(path, "a: &a\n  c: 1\nz:\n  <<: *a\n", "a.b", 2)


def test_a_symlink_and_the_mode_survive(path, tmp_path):
    real = tmp_path / "dotfiles.yaml"
    real.touch(0o640)
    path.symlink_to(real.name)

    edited(path, "a: 1\n", "a", 2)

    assert (path.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (True, "a: 2\n", 0o640)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["config.yaml", "dotfiles.yaml"]


def test_what_the_gateway_wrote_meanwhile_is_not_overwritten(path):
    edit = ConfigEdit(path)
    edit.set("a", 1)
    path.write_text("onboarding: seen\n")

    with pytest.raises(NeedsOperator, match="run this again"):
        edit.save()
    assert path.read_text() == "onboarding: seen\n"


@pytest.mark.parametrize(
    "neighbour",
    [
        "api_key: hunter",
        "cookie: hunter",
        "base_url: 'https://me:hunter@example.com'",
        "headers: {X-Pass-Phrase-2: hunter}",
        "args: [--login, hunter]",
        "keys: [a, hunter]",
        'dsn: "a \\" hunter 2"',
    ],
)
def test_a_diff_shows_no_secret_from_the_same_line(path, neighbour):
    path.write_text(f"{{{neighbour}, agent: {{max_turns: 90}}}}\n")
    config = ConfigEdit(path)
    config.set("agent.max_turns", 150)

    *_, removed, added = config.diff()

    assert (removed.endswith("{max_turns: 90}}"), added.endswith("{max_turns: 150}}")) == (True, True)
    assert "hunter" not in removed + added


def _alias_bomb():
    return "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))


BROKEN = {
    "is UTF-16": "a: 1".encode("utf-16"),
    "not UTF-8 .line 2": "a: 1\nb: café".encode("latin-1"),
    "line 2, column 1: a tab": b"a:\n\tb: 1",
    "line 2: a no-break space": "a:\n  b:\xa01\n  c: 2".encode(),
    "code fence": b"```yaml\na: 1\n```",
    "second document": b"a: 1\n---\nb: 2",
    "key: value": b"- a",
    "put it in quotes": b"since: 2026-13-01",
    "control character": b"a: \x00",
    "undefined alias": b"api_key: *sk-very-secret",
    "limit of 1 MiB": b"#" * 2**20 + b"\n",
    "limit of 50 levels": b"a: " + b"[" * 5000,
    "limit of 100,000 values": _alias_bomb().encode(),
    "its own anchor": b"a: &a [*a]",
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_file_that_cannot_be_used_is_refused_with_the_cause(path, cause):
    path.write_bytes(BROKEN[cause])

    with pytest.raises(BadInput, match=cause) as refusal:
        read_config(path)
    assert "secret" not in str(refusal.value)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_env_files_as_editors_save_them(tmp_path, encoding):
    text = "export A=1  # why\r\n\r\n# note\r\nB = 'café #2'\r\nC=\"${A}0\"\r\nNO_VALUE\r\n"
    (tmp_path / ".env").write_bytes(text.encode(encoding))

    assert read_env(tmp_path / ".env") == {"A": "1", "B": "café #2", "C": "10"}


def test_variables_and_managed_settings_apply(path, tmp_path, monkeypatch):
    path.write_text("agent:\n  max_turns: ${TURNS}\nmodel: ${NOT_SET_ANYWHERE}\napprovals: {mode: smart}")
    (tmp_path / ".env").write_text("TURNS=150")
    (tmp_path / "managed").mkdir()
    (tmp_path / "managed/config.yaml").write_text("approvals: {mode: manual}")
    monkeypatch.setenv("HERMES_MANAGED_DIR", str(tmp_path / "managed"))

    assert read_profile_config(tmp_path) == {
        "agent": {"max_turns": "150"},
        "model": "${NOT_SET_ANYWHERE}",
        "approvals": {"mode": "manual"},
    }
