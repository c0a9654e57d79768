"""Renders the page as one file that works offline."""

import base64
import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from ..redaction import with_texts_redacted
from .views import View

_PAGE = Path(__file__).with_name("page")
_SCRIPTS = ("elements.js", "charts.js", "timeline.js", "detail.js", "requests.js", "place.js", "page.js")
_START = Path(__file__).with_name("file.js")


def render_report(views: Mapping[str, View | None]) -> str:
    """`views` has `recorded`, `history` and `requests`, and may have `upgrade` and `mismatch`."""
    script = "\n".join(path.read_text(encoding="utf-8") for path in (*map(_PAGE.joinpath, _SCRIPTS), _START))
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    # With no "<" left, nothing in the data can close its element.
    data = json.dumps(with_texts_redacted(views), separators=(",", ":"), default=str).replace("<", "\\u003c")
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{script_hash}'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Belay: requests</title>
<style>body {{ margin: 0 }}
{(_PAGE / "page.css").read_text(encoding="utf-8")}</style>
</head>
<body><main class="belay standalone"></main>
<noscript>This page needs JavaScript. `hermes-belay audit` prints the same figures.</noscript>
<script type="application/json" id="views">{data}</script>
<script>{script}</script>
</body>
</html>
"""
