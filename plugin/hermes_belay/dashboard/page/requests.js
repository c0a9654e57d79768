// The list of requests, and the story of the chosen one.
(() => {
  const { html, card, choice, figure, note, badge, patternBadge, exitBadge } = Belay;
  const { number, counted, words, duration, moment } = Belay;

  const sum = (turns, name) => turns.reduce((total, turn) => total + (turn[name] ?? 0), 0);
  const longest = (turns) => turns.reduce((best, turn) => (turn.steps > best.steps ? turn : best));

  function listed(id, { turns }, chosen, update) {
    const last = turns.findLast((turn) => turn.platform === turns[0].platform);
    return html(
      "button",
      { class: "request", "aria-pressed": id === chosen, onclick: () => update({ request: id }) },
      html("b", {}, counted(sum(turns, "steps"), "step")),
      html("span", { class: "badges" }, patternBadge(longest(turns)), exitBadge(last)),
      html("span", { class: "note" }, `${moment(turns[0].started_at)} · ${turns[0].platform}`),
    );
  }

  function checkpointLine({ step, decision, author, done, remaining, question }) {
    const part = (label, items) => items?.length > 0 && [html("i", {}, ` ${label} `), items.join("; ")];
    return html(
      "li",
      {},
      html("b", {}, `Step ${step}, ${decision ?? "checkpoint"}${author === "plugin" ? " (by the plugin)" : ""}`),
      [part("done", done), part("remaining", remaining), part("asks", question && [question])],
    );
  }

  function story(turn, name) {
    const tools = Object.entries(turn.calls_by_tool).map(([tool, count]) => `${tool} ${count}`);
    const steps = turn.allowance ? `${turn.steps} of ${turn.allowance} steps` : counted(turn.steps, "step");
    const parallel = `${Math.round(turn.parallel_batch_ratio * 100)}% parallel batches`;
    return html(
      "div",
      { class: "turn" },
      html("h3", {}, name, patternBadge(turn), exitBadge(turn), turn.mode === "observe" && badge("observed only", "grey")),
      note([steps, `longest streak ${turn.max_streak}`, parallel, ...tools.slice(0, 4)].join(" · ")),
      turn.evidence && html("p", {}, `${turn.evidence}.`),
      turn.checkpoints.length > 0 && html("ul", {}, turn.checkpoints.map(checkpointLine)),
    );
  }

  function detail({ turns, status, end_reason: endReason, has_more_turns: hasMore }) {
    const names = Belay.turnNames(turns);
    const state = status ? ` · ${words(status)}${endReason ? ` (${words(endReason)})` : ""}` : "";
    const tokens = sum(turns, "tokens");
    return html(
      "div",
      { class: "detail" },
      html(
        "div",
        { class: "figures" },
        figure(number(sum(turns, "steps")), "steps"),
        figure(number(sum(turns, "tool_calls")), "tool calls"),
        figure(duration(Math.max(...turns.map((turn) => turn.started_at + turn.seconds)) - turns[0].started_at), "start to end"),
        tokens > 0 && figure(tokens.toLocaleString("en", { notation: "compact" }), "tokens"),
        figure(sum(turns, "compressions"), "compressions"),
      ),
      note(`${status ? `Request ${turns[0].request_id} · session` : "Session"} ${turns[0].session_id} · profile ${turns[0].profile}${state}`),
      Belay.timeline(turns),
      hasMore && note(`Only the first ${turns.length} turns are shown.`),
      turns.map((turn, i) => story(turn, names[i])),
    );
  }

  Belay.requestsCard = (view, state, update) => {
    const list = view.lists[state.list] ? state.list : "longest";
    const ids = view.lists[list].filter((id) => Object.hasOwn(view.requests, id));
    const chosen = Object.hasOwn(view.requests, state.request) ? state.request : ids[0];
    const orders = { longest: "Longest", latest: "Latest" };
    return card(
      "requests",
      "What happened in this request?",
      view.lists.latest && choice("Order", orders, list, (order) => update({ list: order, request: null })),
      html(
        "div",
        { class: "split" },
        html("div", { class: "list" }, ids.map((id) => listed(id, view.requests[id], chosen, update))),
        chosen && detail(view.requests[chosen]),
      ),
    );
  };
})();
