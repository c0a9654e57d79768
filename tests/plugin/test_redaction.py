"""No secret leaves through the dashboard, the report or the command, and ordinary text stays as it is."""

import pytest

from hermes_belay.redaction import redacted, with_texts_redacted

SECRET = "q7RkZ2mW9xLpT4vB8nYc"
KEY = ["-----BEGIN OPENSSH PRIVATE KEY-----", SECRET * 3, SECRET * 3, "-----END OPENSSH PRIVATE KEY-----"]


@pytest.mark.parametrize(
    "text",
    [
        *(f"use {prefix}{SECRET}." for prefix in ("sk-ant-api03-", "ghp_", "xoxb-12-", "glpat-", "AIza")),
        f"eyJhbGciOiJIUzI1NiJ9.{SECRET}.{SECRET}",
        f"curl -H 'Authorization: Basic {SECRET}'",
        f"curl -H 'X-Api-Key: {SECRET}'",
        f"export AWS_SECRET_ACCESS_KEY={SECRET}",
        f'{{"client_secret": "two {SECRET}"}}',
        f"the password is {SECRET}",
        f"postgres://app:{SECRET}@db/app",
        f"https://{SECRET}@git.test/a",
        f"<https://a.test/?id=7&access_token={SECRET}|the link>",
        f"https://hooks.slack.com/services/T1/B1/{SECRET}",
        "\n".join(KEY),
        "\n".join(KEY[:-1]),
        "\\n".join(KEY[:-1]),
    ],
)
def test_a_secret_is_hidden(text):
    assert SECRET[:8] not in redacted(text)
    assert redacted(redacted(text)) == redacted(text)


@pytest.mark.parametrize(
    "text",
    [
        "request.max_tokens: 20000000",
        "MAX_TOKENS=4000",
        "the token is expired; token: missing",
        "api_key: ${OPENAI_API_KEY}",
        "https://docs.google.com/document/d/1BxiMVs0XRA5nFMdKvBdBZjgmUUqptlbs74OgvE2upms/edit?tab=t.0",
        "ssh://git@git.test:22/a.git at 7339f5f160a1b2c3d4e5f60718293a4b5c6d7e8f",
        "task-force-2026-plan, sk-learn-tutorial and am_scheduler_default.py",
        "the bearer certificates",
    ],
)
def test_ordinary_text_stays(text):
    assert redacted(text) == text


def test_a_key_that_was_stored_line_by_line_is_hidden():
    document = {"done": ["Made a key:", *KEY, "Sent it."], "steps": [1, None]}
    assert with_texts_redacted(document) == {
        "done": ["Made a key:", "[REDACTED PRIVATE KEY]", "Sent it."],
        "steps": [1, None],
    }
