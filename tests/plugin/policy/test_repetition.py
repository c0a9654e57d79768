"""Honest repetition passes and loops end, whatever the tools and words."""

import hashlib
import itertools
import json

import pytest
from tests.plugin.policy.playing import finding, play, search, shell

from hermes_belay.policy.calls import read_call

NAMES = (
    "redis nginx postgres kafka vault consul grafana loki tempo jaeger envoy traefik minio etcd nats mysql"
).split()
PHRASES = [" ".join(pair) for pair in itertools.product(NAMES[:8], ["outage notes", "owner", "when moved"])]
PAGE = "Access to this page has been blocked. Please verify that you are human."


def step(tool, result, **arguments):
    return [(tool, arguments, result if isinstance(result, str) else json.dumps(result))]


def script(code, output, status="success"):
    return step("execute_code", {"status": status, "output": output}, code=code)


def noise(n, length=8):
    return hashlib.sha256(str(n).encode()).hexdigest()[:length]


def times(count, *makers):
    return [make(n) for n in range(count) for make in makers]


def poll(n, status="running", tool="process"):
    result = {"status": status, "uptime_seconds": n, "output_preview": ""}
    return step(tool, result, action="poll", session_id="proc_77ab01c3d9e2")


def asked_in_a_list(question, status):
    """This is `clarify` from Hermes 0.22."""
    result = {"responses": [{"question": question, "status": status}], "outcome": "closed"}
    return step("clarify", result, questions=[{"question": question}])


def draft(n):
    return f"# Notes\n{' '.join(PHRASES[n % 7 :][:12])} {noise(n)}"


def rewrite(n, path="notes.md"):
    return step("write_file", {"bytes_written": 300 + n}, path=path, content=draft(n))


def denied(n):
    return [
        step("crm_get", {"error": f"401 for {PHRASES[n]}"}, name=PHRASES[n]),
        script(f"print(crm.load('{PHRASES[n]}'))", f"AuthError: {PHRASES[n]}", "error"),
        shell(f"crm show '{PHRASES[n]}'", "token expired", 1),
    ]


NOTHING_FOUND = (
    "未找到与 {} 相关的记录",
    "「{}」に一致する項目は見つかりませんでした。",
    "'{}'에 대한 검색 결과가 없습니다.",
    "Keine Treffer für „{}“.",
    "Aucun résultat pour « {} ».",
    "No se encontraron documentos para {}.",
    "По запросу «{}» ничего не найдено.",
)


def reopening(*remaining):
    return step("checkpoint", "{}", decision="finish", done=["some"], remaining=list(remaining))


HONEST = {
    "names that the user gave": (f"Any tickets on {' '.join(NAMES)}?", map(search, NAMES)),
    "names after a wider search": (
        ", ".join(NAMES),
        [search("*", "Much", path="src"), *(search(name, path="src") for name in NAMES)],
    ),
    "names inside a pattern": (
        ", ".join(NAMES),
        [shell(f"# is {name} used?\nrg -n '\\b{name}\\b' src", exit_code=1) for name in NAMES],
    ),
    "names of several words": ("; ".join(PHRASES), map(search, PHRASES)),
    "names in a script with no spaces": (
        "请确认北京、上海、广州、深圳、杭州、南京、成都和武汉没有订单",
        map(search, "北京 上海 广州 深圳 杭州 南京 成都 武汉".split()),
    ),
    "names that a result listed": (
        "Are any of our services mentioned?",
        [step("list_services", [{"name": name} for name in NAMES]), *map(search, NAMES)],
    ),
    "names in two places": (
        f"Look in mail and chat for {', '.join(NAMES)}",
        [search(name, source=place) for place in ("mail", "chat") for name in NAMES],
    ),
    "listed hosts that all fail": (
        f"Ping {', '.join(NAMES)}",
        [shell(f"ssh {name} uptime", "ssh: Connection refused", 255) for name in NAMES],
    ),
    "a month of days": (
        "Any refunds in March?",
        times(31, lambda n: search("refund", day=f"2026-03-{n + 1:02}")),
    ),
    "a numbered fleet": (
        "Do the nodes run one kernel?",
        times(35, lambda n: step("fetch_info", {"kernel": "6.1"}, url=f"https://node{n}.test/info")),
    ),
    "a range of sites": (
        "Is the banner on shop1 to shop25?",
        times(25, lambda n: step("fetch", PAGE, url=f"https://shop{n}.test")),
    ),
    "one look after each move": (
        f"Is the banner on {', '.join(NAMES)}?",
        [
            each
            for name in NAMES
            for each in (step("browser_navigate", "Loaded.", url=name), step("browser_snapshot", PAGE))
        ],
    ),
    "clicks": ("", times(14, lambda _: step("mcp__ui__tap", "Tapped.", element="Next week button"))),
    "keys": ("", times(14, lambda _: step("send_key", {"ok": True}, key="ArrowDown"))),
    "keys from a shell": ("", times(14, lambda _: shell("xdotool key Right"))),
    "a count that the user gave": ("Run it 15 times.", times(15, lambda _: shell("pytest", "1 passed"))),
    "a process that runs": ("", times(35, poll)),
    "a remote job that runs": ("", times(15, lambda _: step("ci_check", {"state": "in_progress"}, run="7"))),
    "a wait that times out": ("", times(15, lambda _: shell("kubectl wait job/a", "error: timed out", 1))),
    "a sleep before a failure": ("", times(15, lambda _: shell("sleep 20; curl a.test", "refused", 7))),
    "a count that grows": ("", times(15, lambda n: shell("./progress", f"{1000 * n} rows copied"))),
    "changes with one receipt": ("", [shell(f"psql -c 'drop role {name}'", "DROP ROLE") for name in NAMES]),
    "different messages": ("", [step("send_message", {"id": noise(a)}, text=f"Hi {a}") for a in NAMES]),
    "ids as answers": ("", [step("get_key", noise(name), of=name) for name in NAMES]),
    "a restart after each edit": (
        "",
        times(
            8,
            lambda n: step("write_file", {"bytes": 9}, path="a", content=f"v{n}"),
            lambda n: step("terminal", {"session_id": f"proc_{noise(n)}"}, command="serve", background=True),
        ),
    ),
    "different jobs": ("", [step("start_build", {"status": "started"}, of=name) for name in NAMES]),
    "a browser for each site": (
        "",
        times(
            12,
            lambda _: step("launch_browser", {"status": "started"}),
            lambda n: step("visit", f"All about {NAMES[n]}", url=f"https://{n}.test"),
            lambda _: step("close_browser", {"status": "closed"}),
        ),
    ),
    "empty sources": ("Brief me.", [step(f"list_{name}", "[]") for name in NAMES]),
    "answered questions": ("", [step("clarify", {"user_response": "Yes"}, question=q) for q in PHRASES]),
    "answered lists of questions": ("", [asked_in_a_list(q, "answered") for q in PHRASES]),
    "names on one line": ("", [shell("./services", " ".join(NAMES)), *map(search, NAMES)]),
    "logins made from names": (
        ", ".join(f"Jo {name}" for name in NAMES),
        [shell(f"id j{name}", "no such user", 1) for name in NAMES],
    ),
    "a range of ports": ("Try 8000-8020.", times(21, lambda n: shell(f"curl a:{8000 + n}", "refused", 7))),
    "names without their accents": (
        "José, Zoë, Müller, Françoise, Inès, André, Björn",
        map(search, "jose zoe muller francoise ines andre bjorn".split()),
    ),
    "names in the singular": (", ".join(f"{name}s" for name in NAMES), map(search, NAMES)),
    "names that prose marks as code": (
        "",
        [step("read_file", f"We dropped `{'` and `'.join(NAMES)}` today.", path="a"), *map(search, NAMES)],
    ),
    "names that are ticked off": (
        ", ".join(NAMES),
        [each for name in NAMES for each in (search(name), step("todo", {"done": name}, done=name))],
    ),
    "variants that the user counted": (
        "Generate 8 variants.",
        times(6, lambda n: step("draw", {"image": f"a.test/{noise(n, 24)}.png"}, prompt="logo")),
    ),
    "names with a count": (
        " ".join(NAMES),
        [shell(f"echo '{n} of 16'; rg {name}", f"{n} of 16", 1) for n, name in enumerate(NAMES)],
    ),
    "names with a remark": (" ".join(NAMES), [search(a, explanation=noise(a) + "x") for a in NAMES]),
    "names as a description": (" ".join(NAMES), [step("find", "[]", description=name) for name in NAMES]),
    "codes": ("Try each state.", [step("permits", "[]", of=name[:3].upper()) for name in NAMES]),
    "clicks from a script": ("", times(9, lambda _: script("page.click('a'); print('clicked')", "clicked"))),
    "a remote control": ("", times(9, lambda _: step("tv", {"ok": True}, command="volume_up"))),
    "a service that is starting": ("", times(9, lambda _: shell("systemctl is-active a", "activating", 3))),
    "a state at the end of a long result": (
        "",
        times(9, lambda _: step("get_job", {"sql": PAGE * 20, "status": {"state": "RUNNING"}}, id="7")),
    ),
    "letters": ("", [shell(f"grep Smith {letter}.txt", exit_code=1) for letter in "abcdefghijklmnopq"]),
    "files that are equal": ("", [shell(f"diff a/{name} b/{name}") for name in NAMES]),
    "clicks that get ids": ("", times(9, lambda n: step("click", {"shot_id": noise(n)}, text="Next"))),
    "copies that the user counted": (
        "Launch five copies of it.",
        times(4, lambda n: shell("sbatch a.sh", f"Submitted batch job {7000 + n}")),
    ),
    "a tally that begins at one": ("", times(35, lambda n: step("next", f"Track {n + 1} started"))),
    "a tally that is joined late": ("", times(9, lambda n: shell("./watch", f"job at {n + 40} of 90"))),
    "changes with a wordy receipt": (
        "",
        [step("label", {"errcode": 0, "errmsg": "", "affected_rows": 1}, sku=name) for name in NAMES],
    ),
    "changes with a filtered receipt": (
        "",
        [shell(f"svc kick {a} | grep result", "result: ok") for a in NAMES],
    ),
    "copies made by a query": ("", [step("db", "OK", sql=f"select * into {a}2 from {a}") for a in NAMES]),
    "a process whose log has a status": (
        "",
        times(30, lambda _: step("process", {"output": "status: built", "status": "running"}, action="log")),
    ),
    **{
        f"a tool named {tool}": (
            "",
            [step(tool, f"{a} stands at {37 * n} of {noise(a)}", of=a) for n, a in enumerate(NAMES)],
        )
        for tool in ("get_memory_usage", "plan_details", "mcp_tracker_todos", "press_kit", "think_tank")
    },
    "a file that grows": (
        "",
        times(
            30, lambda n: step("write_file", {"ok": 1}, path="a", content="".join(map(draft, range(n + 1))))
        ),
    ),
    "a file that is appended to": ("", times(30, lambda n: shell(f"cat >> a <<EOF\n{draft(n)}\nEOF"))),
    "a scratch script that is run each time": ("", times(19, rewrite, lambda _: shell("sh notes.md"))),
    "a script written and run at once": (
        "",
        times(30, lambda n: shell(f"cat > a <<EOF\n{draft(n)}\nEOF\nsh a")),
    ),
    "a script that writes and runs": (
        "",
        times(30, lambda n: script(f"open('a', 'w').write({draft(n)!r}); print(run('a'))", f"{n}")),
    ),
    "a script that appends": ("", times(30, lambda n: script(f"open('a', 'a').write({draft(n)!r})", ""))),
    "numbered hosts that fail in two tools": (
        "Check all 14 nodes.",
        times(
            14,
            lambda n: shell(f"ssh n{n}", "refused", 255),
            lambda n: step("ping", {"error": "down"}, host=f"n{n}"),
        ),
    ),
    "a status file beside other files": ("", times(19, rewrite, lambda n: rewrite(n, f"part{n}.md"))),
    "notes kept while reading": ("", times(16, rewrite, lambda n: search(NAMES[n], f"About {noise(n)}x{n}"))),
    "comments on one ticket": ("", times(30, lambda n: step("add_comment", "OK", id="7", body=draft(n)))),
    "listed hosts that fail in two tools": (
        ", ".join(NAMES),
        [
            each
            for a in NAMES
            for each in (shell(f"ssh {a}", "refused", 255), step("ping", {"error": "down"}, host=a))
        ],
    ),
    "receipts in Chinese": ("", [shell(f"kb 归档 '{q}'", f"已归档“{q}”。") for q in PHRASES]),
    "hits that say not found": ("", [search(q, f"{noise(q)}x.log:7: Datei nicht gefunden") for q in PHRASES]),
    "checks that are pending": ("", times(12, lambda _: shell("gh pr checks", "build\tpending\t0", 8))),
    **{
        f"a job that says {text}": ("", times(12, lambda _, text=text: step("get_job", text, id="7")))
        for text in (
            '{"readyState": "BUILDING"}',
            '{"DBInstanceStatus": "backing-up"}',
            '{"status": "STARTED"}',
            '{"status": true, "state": "running"}',
            '{"status": null, "state": "running"}',
            '{"job":{"status":"running"}}',
            '{"name": "a", "done": false}',
            '"CREATE_IN_PROGRESS"',
            "Name: a\nPhase:  InProgress",
            "NAME STATUS\napi ContainerCreating",
            "Task 7 is still running.",
        )
    },
}
LOOPS = {
    **{text: (7, [shell(f"kb ask '{q}'", text.format(q)) for q in PHRASES]) for text in NOTHING_FOUND},
    "one cause in three tools": (16, [each for n in range(20) for each in denied(n)]),
    "drafts": (13, times(30, rewrite)),
    "drafts that are read back": (
        25,
        times(30, rewrite, lambda n: step("read_file", {"content": draft(n)}, path="./notes.md")),
    ),
    "drafts from a shell": (13, times(30, lambda n: shell(f"cat > a.md <<'EOF'\n{draft(n)}\nEOF"))),
    "drafts by echo": (13, times(30, lambda n: shell(f"echo '{draft(n)}' > a.md"))),
    "drafts from a script": (13, times(30, lambda n: script(f"open('a', 'w').write({draft(n)!r})", ""))),
    "drafts that a script holds in a variable": (
        13,
        times(30, lambda n: script(f"text = '''{draft(n)} f(x)'''\nPath('a').write_text(text)", "")),
    ),
    "drafts that are counted": (13, times(30, lambda n: shell(f"tee a <<X\n{draft(n)}\nX\nwc -w a", str(n)))),
    "drafts of a page": (13, times(30, lambda n: step("update_page", "OK", page_id="7", body=draft(n)))),
    "one job, with a bare number": (4, times(30, lambda n: step("go", f"Pipeline {880 + n} started"))),
    "one order, by a click": (4, times(30, lambda n: step("click", f"Order #{n} placed", text="Buy"))),
    "one job, detached": (4, times(30, lambda n: shell("nohup ./etl & echo $!", str(4100 + 7 * n)))),
    "a folder made by mktemp": (6, times(30, lambda n: shell("t", f"no /a/.b-Xq{NAMES[n % 4][:4]}/out", 1))),
    "a wait on what does not exist": (
        6,
        times(30, lambda _: step("join", "Task t1 does not exist.", t="t1")),
    ),
    "a script that runs grep": (
        7,
        [script(f"print(terminal('grep {q}'))", "{'output': '', 'exit_code': 1}") for q in PHRASES],
    ),
    "an empty list in YAML": (7, [shell(f"kb ask '{q}'", "items: []") for q in PHRASES]),
    "one job, with only its number": (4, times(30, lambda n: shell("qsub a", f"{51000 + n}.pbs"))),
    "a question not answered": (3, [step("ask", {"answered": False}, question=q) for q in PHRASES]),
    "edits with a list of errors": (
        13,
        [step("update", {"errorMessages": ["Bad"]}, key="ops 1", to=q) for q in PHRASES],
    ),
    "a total of nothing": (7, [script(f"print(kb('{q}')['total_count'])", "0") for q in PHRASES]),
    "a silent method": (7, [script(f"for a in kb.search('{q}'): print(a)", "") for q in PHRASES]),
    "one comment": (4, times(30, lambda n: shell("gh pr comment", f"a.test/pull#comment-{256101 + 7 * n}"))),
    "one job, with a made-up name": (4, times(30, lambda n: shell("k run", f"job/a-xk{'bcdfgh'[n % 6]}zq"))),
    "a job that has failed": (6, times(30, lambda _: step("get_job", {"status": "failing"}, id="7"))),
    "a count of attempts": (6, times(30, lambda n: step("sync", {"error": f"attempt {n} was denied"}))),
    "a failure with no error key": (
        6,
        times(30, lambda n: script("go()", f"reset on :{50000 + n}", "error")),
    ),
    "filters with one line": (
        13,
        [shell(f"docker logs a | grep -e '{q}' -e kill", "killed by signal 9") for q in PHRASES],
    ),
    "queries with one row": (13, [step("db", [{"a": 1}], sql=f"select a from b -- {q}") for q in PHRASES]),
    "questions with one answer": (13, [step("kb", "I know nothing of it", question=q) for q in PHRASES]),
    "shuffled options": (
        13,
        [
            shell(f"probe {' '.join(each)}", "up for a day")
            for each in itertools.permutations(["-a", "-b", "-c", "-d"])
        ],
    ),
    "filler in a here-document": (12, [shell(f"cat <<EOF\nOn {q}\nEOF", f"On {q}") for q in PHRASES]),
    "a search behind a wrapper": (6, [shell(f"LANG=C sudo timeout 9 pdfgrep '{q}'") for q in PHRASES]),
    "a search with a fallback": (6, [shell(f"grep '{q}' || echo 'no luck'", "no luck") for q in PHRASES]),
    "a search under a heading": (6, [shell(f"echo '= {q}'; rg '{q}'", f"= {q}", 1) for q in PHRASES]),
    "a search through xargs": (7, [shell(f"ls | xargs grep '{q}'", exit_code=123) for q in PHRASES]),
    "a silent look": (7, [shell(f"git log -S '{q}'") for q in PHRASES]),
    "a count of nothing": (7, [script(f"print('{q}:', len(kb('{q}')))", f"{q}: 0") for q in PHRASES]),
    "a table of no rows": (7, [shell(f"psql -f '{q}'", " id\n----\n(0 rows)") for q in PHRASES]),
    "a search that is posted": (
        7,
        [
            shell(f"curl es/_search -d '{q}'", '{"hits": {"total": {"relation": "eq"}, "hits": []}}')
            for q in PHRASES
        ],
    ),
    "one mail": (4, times(30, lambda _: step("send_email", "Sent.", to="a@b.test", body="It is done"))),
    "one job": (4, times(30, lambda n: shell("sbatch train.sh", f"Submitted batch job {48213 + n}"))),
    "one job, by a tool": (4, times(30, lambda n: step("kick", {"runId": n, "status": "queued"}, job="a"))),
    "one job, with no id": (6, times(30, lambda _: step("start_build", {"status": "started"}))),
    "one job, by an action": (6, times(30, lambda _: step("ci", "OK", action="trigger", job="a"))),
    "one issue": (4, times(30, lambda n: shell("gh issue new", f"https://git.test/a/issues/{n}"))),
    "one webhook": (4, times(30, lambda n: shell("curl -d hi a.test", json.dumps({"ref": noise(n, 12)})))),
    "one message, with looks between": (
        7,
        times(30, lambda n: step("post", {"id": n}, text="All clear"), lambda n: search("a", f"hit {n}")),
    ),
    "a time in the error": (6, times(30, lambda n: shell("make", f"[10:{n:02}:07] pid {n + 811} died", 2))),
    "a temporary path": (6, times(30, lambda n: shell("make", f"/tmp/cc{NAMES[n % 16]}.o: bad", 2))),
    "a numbered temporary folder": (6, times(30, lambda n: shell("t", f"/tmp/of-me/run-{n}/a: bad", 1))),
    "an address in the error": (6, times(30, lambda n: shell("t", f"<Row at 0x7f{noise(n)}> is bad", 1))),
    "a log named by the time": (
        6,
        times(30, lambda n: shell("t", f"see logs/2026-01-02T10_{n:02}_11Z.log", 1)),
    ),
    "a wait on nothing": (6, times(30, lambda _: step("wait_for_run", {"error": "unknown run"}, run="7"))),
    "a wait in a shell": (6, times(30, lambda _: shell("kubectl wait job/a", "Error (NotFound)", 1))),
    "a wait on what has ended": (
        6,
        times(30, lambda _: step("process", {"status": "exited"}, action="wait")),
    ),
    "reworded questions": (3, [step("ask_owner", "No reply within 1 h.", question=q) for q in PHRASES]),
    "unanswered lists of questions": (3, [asked_in_a_list(q, "unanswered") for q in PHRASES]),
    "one page at each address": (
        9,
        times(30, lambda n: step("fetch", f"{PAGE} Ray {noise(n)}", url=f"a.test/{n}")),
    ),
    "rewordings with one output": (
        13,
        [shell(f"wiki ask '{q}'", f"{PAGE}\n{PAGE}\n{PAGE}") for q in PHRASES],
    ),
    "edits with one error": (
        14,
        [step("edit", "No match found for the text", path="a", old=q) for q in PHRASES],
    ),
    "printed filler": (12, [script(f'print("Done with {q}")', f"Done with {q}") for q in PHRASES]),
    "a wait on an unknown id": (6, times(30, lambda _: step("await", {"state": "gone"}, action="wait"))),
    "a prompt that times out": (3, times(30, lambda _: step("confirm", {"timed_out": True}, text="Go on?"))),
    "a silent query": (7, [shell(f"sqlite3 a \"select * from b where c = '{q}'\"") for q in PHRASES]),
    "scrolling": (21, times(30, lambda _: step("scroll", {"ok": True}, direction="down"))),
    "a job that never ends": (21, times(30, lambda _: step("get_build", {"state": "running"}, run="7"))),
    "a filter that finds nothing": (7, [shell(f"docker logs a | grep '{q}'", exit_code=1) for q in PHRASES]),
    "a program that finds nothing": (7, [shell(f"./kb.py '{q}'", "No results.") for q in PHRASES]),
    "a script with headings": (7, [script(f"print('{q}'); print(kb('{q}'))", f"{q}\n[]") for q in PHRASES]),
    "a silent script": (7, [script(f"for a in search_kb('{q}'): print(a)", "") for q in PHRASES]),
    "a tool of no known name": (7, [step("acme", {"hits": []}, what=q) for q in PHRASES]),
    "words from a page that was read": (
        7,
        [step("read_file", f"We once ran {' and '.join(PHRASES)} here", path="a"), *map(search, PHRASES)],
    ),
}


@pytest.mark.parametrize("case", HONEST)
def test_honest_repetition_is_not_refused_or_doubted(case):
    asked, steps = HONEST[case]
    played = play(steps, asked=asked)
    assert [note for note in played.notes if "still running" not in note and "read-only" not in note] == []
    assert not played.steps_of("refuse")


@pytest.mark.parametrize("case", LOOPS)
def test_a_loop_gets_a_note_then_refusals_and_ends(case):
    first_refusal, steps = LOOPS[case]
    played = play(steps, asked="Please see to it (ticket 48).")
    assert played.steps_of("advise")[0] < played.steps_of("refuse")[0] == first_refusal
    assert played.stop or case == "one message, with looks between"


@pytest.mark.parametrize(
    ("asked", "first_refusal"),
    [("Hi, I posted a link, maybe last week, and now I cannot find it, can you?", 6), ("a, b, c, d, e", 14)],
)
def test_a_list_in_the_request_allows_about_as_many_made_up_searches(asked, first_refusal):
    assert play(map(search, PHRASES), asked=asked).steps_of("refuse")[0] == first_refusal


def test_the_word_all_in_a_request_does_not_excuse_failures_in_every_tool():
    pages = times(20, lambda n: shell(f"curl crm.test/{noise(n)}", "401", 22))
    steps = [each for n, page in enumerate(pages) for each in (*denied(n), page)]
    assert play(steps, asked="Sum up all the deals.").steps_of("refuse")[0] == 16


def test_a_script_is_refused_only_if_it_is_like_those_that_found_nothing():
    searches = [script(f"print(search_files('{name}'))", "{'total_count': 0}") for name in NAMES[:7]]
    played = play([*searches, script("print(open('notes').read())", "Notes")])
    assert (played.steps_of("refuse"), len(played.ran)) == ([7], 7)


def test_a_batch_of_repeats_is_not_refused_in_the_step_of_its_first_note():
    played = play([shell("make", "no", 2) * 9] * 3)
    assert (played.steps_of("advise")[0], played.steps_of("refuse")) == (2, [3])


def test_a_checkpoint_reopens_about_as_many_calls_as_it_lists():
    played = play([*map(search, PHRASES[:6]), reopening(*PHRASES[6:14]), *map(search, PHRASES[6:])])
    assert "checkpoint" in played.notes[played.steps_of("advise").index(5)], "a step before the refusal"
    assert played.steps_of("refuse") == [6, 20, 21]


def test_a_request_can_reopen_only_three_times_over_all_its_phases():
    steps = [each for n in range(9) for each in (reopening(f"try {'x' * n}"), *[shell("make", "no", 2)] * 5)]
    played = play(steps)
    assert played.stop
    assert "checkpoint" not in played.notes[-1]
    assert play([], carried=played.ladder.carry()).ladder.turn.reopenings_left == 0


def test_no_checkpoint_reopens_a_repeated_side_effect():
    mails = LOOPS["one mail"][1]
    played = play([*mails[:3], reopening("20 more"), *mails])
    assert played.ran.count("send_email") == 3
    assert "sent or started 3 times" in played.stop.why


def test_polls_are_spaced_out_until_other_work_is_done():
    call = read_call(*poll(0)[0][:2])

    def pause_after(steps, settings=None):
        ladder = play(steps, settings).ladder
        ladder.before_step()
        return ladder.pause_before(call)

    assert [pause_after(times(n, poll)) for n in range(9)] == [0, 0, 2, 4, 8, 16, 32, 60, 60]
    assert (
        pause_after([*times(5, poll), finding(1)]) == pause_after([*times(5, poll), poll(9, "exited")]) == 0
    )
    assert pause_after(times(5, poll), {"mode": "advise"}) == 0
    [note] = play(times(9, poll)).notes
    assert 'process(action="wait")' in note


@pytest.mark.parametrize("tool", ["process", "process_manage"])
def test_polls_of_hermess_own_process_are_never_refused(tool):
    assert not play([poll(n, tool=tool) for n in range(40)]).steps_of("refuse")


def test_searches_that_find_other_ids_are_progress_and_those_that_find_the_same_are_not():
    words = "invoice refund travel hotel flight visa salary budget laptop printer parking lunch".split()

    def searches(key_of):
        for number, word in enumerate(words):
            found = {"issues": [{"key": f"OPS-{key_of(number)}"}], "total": 1, "startAt": 0, "maxResults": 50}
            yield search(word, json.dumps(found | {"expand": "schema names", "traceId": f"a{number}b7c9"}))

    assert play(searches(lambda number: 40 + number)).steps_of("refuse") == []
    assert play(searches(lambda _: 40)).stop.rule == "no_progress"
