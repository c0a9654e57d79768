"""The manual says what the code does."""

import re
import shlex
from pathlib import Path

import pytest
import yaml
from tests.docs import commands

from hermes_belay.host import private
from hermes_belay.settings import defaults, parse_settings, settings_in

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
VERBS = dict(commands.verbs())


def test_the_settings_table_has_every_key_with_its_default():
    page = (ROOT / "docs/settings.md").read_text()
    table = {
        key: yaml.safe_load(value) for key, value in re.findall(r"^\| `(\S+)` \| `(\S+)` \|", page, re.M)
    }
    assert table == {key: list(value) if value == () else value for key, value in defaults().items()}


def test_the_settings_example_is_valid():
    example = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/settings.md").read_text(), re.S)[1]
    configured = parse_settings(settings_in(yaml.safe_load(example)))
    assert (configured.warnings, configured.on("cron").request.max_model_calls) == ((), 25)


def test_the_budget_example_is_valid():
    example = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/budget.md").read_text(), re.S)[1]
    configured = parse_settings(settings_in(yaml.safe_load(example)))
    assert (configured.warnings, configured.on("cron").daily.max_cost) == ((), 15)


def test_the_command_reference_is_current():
    assert commands.PAGE.read_text().endswith(commands.reference()), "run: python -m tests.docs.commands"


@pytest.mark.parametrize("name", VERBS)
def test_each_verb_has_an_example_and_the_common_options(name):
    verb = VERBS[name]
    assert f"hermes-belay {name}" in verb.epilog
    assert {"--home", "--json", *re.findall(r"--[a-z-]+", verb.epilog)} <= commands.flags_of(verb)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_on_a_page_exist(page):
    for line in re.findall(r"(?:^|^\$ |`)hermes-belay ([a-z][^`#|&>\n]*)", page.read_text(), re.M):
        words = shlex.split(line.rstrip("\\"))
        named = [name for name in VERBS if words[:2] in (name.split(), name.split()[:1]) or words[0] == name]
        assert named, line
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= commands.flags_of(
            VERBS[named[0]]
        ), line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_on_a_page_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_every_private_hermes_name_is_listed():
    names = set(re.findall(r"(?<!sys)[.\"](_[A-Za-z]\w+)", Path(private.__file__).read_text()))
    page = (ROOT / "docs/architecture.md").read_text()
    assert names
    assert not [name for name in names if name not in page]


def test_ci_runs_the_readmes_test_command():
    command = re.search(r"```sh\n.*\n(.*)\n", (ROOT / "README.md").read_text())[1]
    assert command.partition("  #")[0].strip() in (ROOT / ".ci/run").read_text().splitlines()
