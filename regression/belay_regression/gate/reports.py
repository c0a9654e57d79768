"""A verdict as JUnit XML for a CI server, and as Markdown for a pull request."""

import re
from collections.abc import Iterable
from xml.etree import ElementTree

from belay_regression.gate.verdict import Finding, Proof, ScenarioResult, Verdict

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_MARKDOWN_ACTIVE = re.compile(r"[\\`*_\[\]<>|&@#~!]")
_LONGEST_DETAIL = 5000
_MOST_DETAILS = 6
_MOST_SUSPECTS = 5
HEADERS = ("Scenario", "Baseline", "Candidate", "Change", "Counts as", "Note")


def row(result: ScenarioResult) -> tuple[str, ...]:
    weight = "BLOCKING" if result.blocking else "required" if result.required else "advisory"
    baseline = result.baseline.status if result.baseline else "-"
    return result.name, baseline, result.candidate.status, result.change, weight, result.note


def suspects(result: ScenarioResult) -> list[str]:
    if not result.commits:
        return []
    rest = len(result.commits) - _MOST_SUSPECTS
    named = [*result.commits[:_MOST_SUSPECTS], *([f"and {rest} more"] if rest > 0 else [])]
    return ["Carried commits whose lines ran in this scenario:", *(f"  {each}" for each in named)]


def news_first(results: Iterable[ScenarioResult]) -> list[ScenarioResult]:
    """A report has room for few details, and a declared failure has its reason already."""
    return sorted(results, key=lambda result: bool(result.candidate.declared))


def commit_lines(findings: Iterable[Finding]) -> list[str]:
    return [line for each in findings for line in (each.title, *(f"    {detail}" for detail in each.details))]


def junit(verdict: Verdict) -> str:
    """Only what blocks is a failure. Other failures are skips with a reason, so that CI agrees."""
    cases = [*map(_test_case, verdict.scenarios), *map(_commit_case, verdict.commits)]
    failures, skipped = (sum(case.find(tag) is not None for case in cases) for tag in ("failure", "skipped"))
    counts = {"tests": len(cases), "failures": failures, "skipped": skipped}
    attributes = {"name": "hermes-belay gate", "errors": "0", "time": f"{verdict.seconds:.1f}"}
    suites = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(suites, "testsuite", attributes | {k: str(n) for k, n in counts.items()})
    suite.extend(cases)
    ElementTree.indent(suites)
    return _NOT_XML.sub("\ufffd", ElementTree.tostring(suites, "unicode", xml_declaration=True)) + "\n"


def markdown(verdict: Verdict) -> str:
    quiet = [r for r in verdict.scenarios if not r.is_notable]
    notable = [result for result in verdict.scenarios if result.is_notable]
    parts = [f"## {verdict.headline}", _table(notable), *(f"Left out: {why}." for why in verdict.left_out)]
    # A pull request's comment holds 65,536 characters.
    for result in news_first(verdict.blocking)[:_MOST_DETAILS]:
        why = "\n".join([*suspects(result), result.candidate.detail])
        parts.append(_folded(f"Why {_inert(result.name)} fails", _fenced(why)))
    if verdict.commits:
        first_blocking = sorted(verdict.commits, key=lambda finding: not finding.blocking)
        parts += ["Carried commits:", _fenced("\n".join(commit_lines(first_blocking)), 3 * _LONGEST_DETAIL)]
    if quiet:
        parts.append(_folded(f"{len(quiet)} other scenarios pass", _table(quiet)))
    return _NOT_XML.sub("\ufffd", "\n\n".join(filter(None, parts))) + "\n"


def _test_case(result: ScenarioResult) -> ElementTree.Element:
    suite, _, name = result.name.partition("/")
    case = ElementTree.Element("testcase", classname=suite, name=name, time=f"{result.candidate.seconds:.2f}")
    if not result.candidate.passed:
        message = "; ".join(filter(None, [result.change, result.note]))
        kind = "failure" if result.blocking else "skipped"
        ElementTree.SubElement(case, kind, message=message).text = result.candidate.detail
    return case


def _commit_case(finding: Finding) -> ElementTree.Element:
    case = ElementTree.Element("testcase", classname="commit", name=f"{finding.sha} {finding.subject}")
    if finding.standing != Proof.PROVEN:
        kind = "failure" if finding.blocking else "skipped"
        ElementTree.SubElement(case, kind, message=finding.details[0]).text = "\n".join(finding.details)
    return case


def _table(results: list[ScenarioResult]) -> str:
    lines = [HEADERS, ["---"] * len(HEADERS), *([_inert(cell) for cell in row(result)] for result in results)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) if results else ""


def _inert(text: str) -> str:
    """Underscores inside a word are plain text already, and names read better with them."""

    def entity(match: re.Match[str]) -> str:
        around = text[max(match.start() - 1, 0) : match.end() + 1]
        return match[0] if re.fullmatch(r"[^\W_]_[^\W_]", around) else f"&#{ord(match[0])};"

    return " ".join(_MARKDOWN_ACTIVE.sub(entity, text).split())


def _fenced(text: str, longest: int = _LONGEST_DETAIL) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text[:longest]}\n{fence}"


def _folded(title: str, body: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"
