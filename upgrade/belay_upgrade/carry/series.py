"""A patch series on disk: mail-formatted patches, and a `series` file that lists them in order."""

import codecs
import re
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from belay_upgrade.carry.git import Git, decode, encode
from belay_upgrade.carry.patch import HAS_DIFF, Patch, patch_text
from belay_upgrade.errors import BadInput

FORMAT = 1
SERIES = "series"
MAX_PATCH_BYTES = 100 * 2**20
_HEADING = re.compile(r"^[ \t]*#\s*(format|base):\s*(\S+)\s*$", re.M)
_MAIL_START = re.compile(r"^(?=From [0-9a-f]{40} Mon Sep 17 )", re.M)


@dataclass(frozen=True)
class Series:
    patches: list[Patch]
    base: str | None = None


def series_dir() -> Path:
    """Our own patches: beside the packages in the source tree, or inside the wheel."""
    in_source = Path(__file__).parents[3] / "patches"
    return in_source if (in_source / SERIES).is_file() else Path(str(files("belay_patches") / SERIES)).parent


def read_series(place: Path) -> Series:
    """`place` is a folder, its series file or a single patch."""
    listing = place / SERIES if place.is_dir() else place
    if place.is_dir() and not listing.exists():
        if not (paths := sorted(place.glob("*.patch"))):
            raise BadInput(
                f"{place} holds no series file and no *.patch; name a folder from `patches export`"
            )
        return Series(_read_patches(paths))
    if listing.name != SERIES:
        return Series(_read_patches([listing]))
    text = _read(listing)
    heading = dict(_HEADING.findall(text))
    if heading.get("format", str(FORMAT)) != str(FORMAT):
        raise BadInput(
            f"{listing} has format {heading['format']}, which is not known here; update hermes-belay"
        )
    names = (re.sub(r"(^|\s)#.*|\s-p1\s*$", "", line).strip() for line in text.splitlines())
    patches = _read_patches(listing.parent / name for name in names if name)
    return Series(patches, heading.get("base"))


def write_series(git: Git, base: str, commits: list[str], folder: Path) -> list[Path]:
    """The series file is written last: a folder that has one is whole."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    paths = []
    for number, commit in enumerate(commits, 1):
        path = folder / f"{number:04}-{git('log', '-1', '--format=%f', commit, '--')[:52].strip('-.')}.patch"
        path.touch(mode=0o600)
        path.write_bytes(encode(patch_text(git, commit)))
        paths.append(path)
    heading = f"# format: {FORMAT}\n# base: {base}\n"
    (folder / SERIES).touch(mode=0o600)
    (folder / SERIES).write_text(heading + "".join(f"{path.name}\n" for path in paths))
    return paths


def _read_patches(paths: Iterable[Path]) -> list[Patch]:
    """A file from `git format-patch --stdout` or a pull request holds several."""
    return [Patch(path, mail) for path in paths for mail in _mails_in(path)]


def _mails_in(path: Path) -> list[str]:
    text = _read(path).lstrip()
    if not (HAS_DIFF.search(text) or _MAIL_START.match(text)):
        raise BadInput(f"{path} holds no diff; make patches with `patches export` or `git format-patch`")
    if "\0" in text:
        raise BadInput(f"{path} is damaged (it holds a NUL byte); export or fetch it again")
    mails = [mail for mail in _MAIL_START.split(text.removesuffix("\n") + "\n") if mail]
    if any(not HAS_DIFF.search(mail) and not mail.rstrip().endswith("\n---") for mail in mails):
        raise BadInput(f"{path} is damaged (a mail in it has no diff); export or fetch it again")
    return mails


def _read(path: Path) -> str:
    text = _decoded(path)
    if "\n" not in text:
        return text.replace("\r", "\n")
    # A patch to a CRLF file has CRLF in its hunks only. In its first line too, an editor put it there.
    return text.replace("\r\n", "\n") if text.split("\n", 1)[0].endswith("\r") else text


def _decoded(path: Path) -> str:
    try:
        if path.exists() and not path.is_file():
            raise BadInput(f"{path} is not a regular file; save the patch as one")
        if path.stat().st_size > MAX_PATCH_BYTES:
            raise BadInput(f"{path} is over {MAX_PATCH_BYTES // 2**20} MB; carry that change as a commit")
        data = path.read_bytes()
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return data.decode("utf-16")
    except (OSError, ValueError) as error:
        raise BadInput(f"cannot read {path} ({getattr(error, 'strerror', error)}); check the name") from None
    return decode(data.removeprefix(codecs.BOM_UTF8))
