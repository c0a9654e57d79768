"""How well a model judges: each case goes through the real prompt to an OpenAI-compatible endpoint.

`judge_cases.jsonl` is model-labelled. With `--traces`, 100 final answers of successful public runs are added.
"""

import argparse
import gzip
import json
import os
import random
import statistics
import urllib.request
from collections import Counter
from collections.abc import Iterator
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from hermes_belay.policy.brief import Brief
from hermes_belay.policy.judging import Question, about_outcome
from hermes_belay.policy.replay import text_of

_SEED, _TRACES = 27, 100


class Case(NamedTuple):
    id: str
    question: Question
    label: str
    is_held_out: bool


def written() -> Iterator[Case]:
    for line in Path(__file__).with_name("judge_cases.jsonl").read_text(encoding="utf-8").splitlines():
        case = json.loads(line)
        brief = Brief(
            done=case["done"], remaining=case["remaining"], succeeded=case["tools"], failed=case["failed"]
        )
        brief.hear(case["request"])
        for said in case["said"]:
            brief.hear(f"[{said['who']}] {said['text']}")
        brief.answer(case["answer"])
        yield Case(case["id"], about_outcome(brief, case["running"]), case["verdict"], case["held_out"])


def drawn(folder: Path) -> Iterator[Case]:
    """The sources take turns, so that no large one decides the figure."""
    sources = [_successful(path) for path in sorted(folder.glob("*.jsonl.gz"))]
    runs = [run for run in chain(*zip_longest(*sources)) if run][:_TRACES]
    for number, run in enumerate(runs):
        brief = Brief()
        for message in run["messages"]:
            if message["role"] == "user":
                brief.hear(str(text_of(message["content"])))
            for call in message.get("tool_calls") or ():
                brief.count_call(call["function"]["name"], has_failed=False)
            if _is_answer(message):
                brief.answer(str(text_of(message["content"])))
        yield Case(f"{run['source']}:{run['id']}", about_outcome(brief), "trace", number % 3 == 2)


def _successful(path: Path) -> list[Any]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        runs = [run for run in map(json.loads, lines) if run["success"]]
    for run in runs:
        if "###STOP###" in str(run["messages"][-1].get("content")):  # a simulated customer hangs up
            run["messages"].pop()
    runs = [run for run in runs if _is_answer(run["messages"][-1])]
    random.Random(_SEED).shuffle(runs)
    return runs


def _is_answer(message: dict[str, Any]) -> bool:
    return message["role"] == "assistant" and bool(message.get("content")) and not message.get("tool_calls")


def verdict_of(url: str, model: str, question: Question) -> tuple[str, int]:
    body = json.dumps({"model": model, "messages": question.messages}, ensure_ascii=False).encode()
    headers = {
        "Content-Type": "application/json",
        "Authorization": f"Bearer {os.environ.get('JUDGE_KEY', '')}",
    }
    with urllib.request.urlopen(urllib.request.Request(f"{url}/chat/completions", body, headers)) as response:
        reply = json.load(response)
    answer = question.answer_in(reply["choices"][0]["message"]["content"] or "")
    return answer or "none", reply["usage"]["total_tokens"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", help="such as http://127.0.0.1:8080/v1; JUDGE_KEY may hold a key")
    parser.add_argument("--model", default="judge")
    parser.add_argument("--traces", type=Path, help="a folder of runs, one a line in *.jsonl.gz")
    parser.add_argument("--part", choices=("all", "seen", "held-out"), default="all")
    given = parser.parse_args()
    cases = [*written(), *(drawn(given.traces) if given.traces else ())]
    cases = [case for case in cases if given.part in ("all", "held-out" if case.is_held_out else "seen")]
    random.Random(_SEED).shuffle(cases)
    found: Counter[tuple[str, str]] = Counter()
    tokens = []
    for case in cases:
        verdict, used = verdict_of(given.url, given.model, case.question)
        found[case.label, verdict] += 1
        tokens.append(used)
        print(f"{case.id}\t{case.label}\t{verdict}", flush=True)
    for label in sorted({label for label, _ in found}):
        print(f"{label}: { ({verdict: n for (each, verdict), n in found.most_common() if each == label}) }")
    print(f"tokens a verdict: median {statistics.median(tokens):.0f}, most {max(tokens)}")


if __name__ == "__main__":
    main()
