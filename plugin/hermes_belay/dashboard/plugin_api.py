"""Serves the tab's routes. Hermes's dashboard loads this file alone, with FastAPI and with no package."""

import importlib
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

_PACKAGE = "hermes_belay_for_dashboard"

router = importlib.import_module("fastapi").APIRouter()


def view(
    source: str = "recorded",
    since: str | None = None,
    allowance: int | None = None,
    profile: str | None = None,
) -> dict[str, Any]:
    return _safe(_ours("dashboard.views").live_view(_home(), source, since, allowance, profile))


def requests(
    since: str | None = None,
    profile: str | None = None,
    outcome: str | None = None,
    order: str = "latest",
    page: int = 0,
    search: str = "",
) -> dict[str, Any]:
    return _safe(_ours("dashboard.views").live_list(_home(), since, profile, outcome, order, page, search))


def request(id: str) -> dict[str, Any]:
    return _safe(_ours("dashboard.views").live_request(_home(), id))


def _safe(view: object) -> dict[str, Any]:
    return dict(_ours("redaction").with_texts_redacted(view))


def _home() -> Path:
    return Path(os.environ.get("HERMES_HOME") or "~/.hermes").expanduser()


def _ours(module: str) -> ModuleType:
    return importlib.import_module(f"{_PACKAGE}.{module}")


def _adopt_package() -> None:
    """Makes the plugin's folder importable without running its `__init__`, which is for the agent."""
    package = ModuleType(_PACKAGE)
    package.__path__ = [str(Path(__file__).parents[1])]
    sys.modules.setdefault(_PACKAGE, package)


_adopt_package()
router.get("/view")(view)
router.get("/requests")(requests)
router.get("/request")(request)
