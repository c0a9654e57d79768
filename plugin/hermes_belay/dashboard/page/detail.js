// One request: its outcome, what is done and what remains, its figures, and the story of each turn.
(() => {
  const { html, figure, note, badge, bullets, code, folded, outcomeBadge, exitBadge, requestLink } = Belay;
  const { number, counted, duration, moment } = Belay;
  const OPEN_TURNS = 3;

  Belay.titleOf = (request) => request.title ?? `Request ${request.id}`;
  Belay.linkedTitle = (request, id) => Belay.titleOf({ id, title: request.linked_titles[id] });

  const facts = (pairs) =>
    html(
      "dl",
      {},
      Object.entries(pairs)
        .map(([label, value]) => [label, [value].flat().filter(Boolean)])
        .filter(([, items]) => items.length)
        .map(([label, items]) => [html("dt", {}, label), html("dd", {}, items.length > 1 ? bullets(items) : items)]),
    );

  const stateOf = ({ done, evidence, remaining, next_step: next, question }) => ({
    Question: question,
    Done: done,
    Evidence: evidence,
    Remaining: remaining,
    Next: next,
  });

  function checkpointStory(checkpoint) {
    const { step, decision, author } = checkpoint;
    const heading = `Checkpoint at step ${step}${decision ? `: ${decision}` : ""}${author === "plugin" ? ", by the plugin" : ""}`;
    return html("div", { class: "saved" }, html("b", {}, heading), facts(stateOf(checkpoint)));
  }

  function story(turn, name, isOpen) {
    const tools = Object.entries(turn.calls_by_tool).map(([tool, count]) => `${tool} ${count}`);
    const steps = turn.allowance ? `${turn.steps} of ${turn.allowance} steps` : counted(turn.steps, "step");
    const parallel = `${Math.round(turn.parallel_batch_ratio * 100)}% parallel batches`;
    const statuses = turn.provider_statuses.length ? ` (HTTP ${turn.provider_statuses.join(", ")})` : "";
    const errors = turn.provider_errors > 0 ? [counted(turn.provider_errors, "provider error") + statuses] : [];
    const compressions = turn.compressed_after.map((step) => `compressed after step ${step}`);
    return html(
      "details",
      { class: "turn", "data-key": turn.id, open: isOpen ? "" : null },
      html("summary", {}, html("b", {}, name), exitBadge(turn), turn.mode === "observe" && badge("observed only", "grey"), html("span", { class: "note" }, steps)),
      note([...errors, `longest streak ${turn.max_streak}`, parallel, ...tools, ...compressions].join(" · ")),
      turn.evidence && html("p", {}, `${turn.evidence}.`),
      turn.interventions.length > 0 && bullets(turn.interventions.map(Belay.ruleLine)),
      turn.checkpoints.map(checkpointStory),
      turn.trail.length > 0 && folded("Steps", bullets(Belay.stepLines(turn))),
    );
  }

  function stories(turns) {
    const names = Belay.turnNames(turns);
    return turns.length > 0 && [Belay.timeline(turns), turns.map((turn, i) => story(turn, names[i], turns.length <= OPEN_TURNS))];
  }

  function figures({ totals, used, limits, cost, cost_text: spent }) {
    const limit = (name) => (limits[name] > 0 ? `, of ${number(limits[name])}` : "");
    return html(
      "div",
      { class: "figures" },
      figure(number(totals.turns), totals.turns === 1 ? "turn" : "turns"),
      figure(number(totals.steps), `steps${limit("max_model_calls")}`),
      figure(number(totals.tool_calls), "tool calls"),
      figure(duration(used.minutes * 60), "at work"),
      totals.tokens > 0 && figure(totals.tokens.toLocaleString("en", { notation: "compact" }), "tokens"),
      cost > 0 && figure(spent, limits.max_cost > 0 ? `spent, of $${limits.max_cost}` : "spent"),
      totals.compressions > 0 && figure(totals.compressions, "compressions"),
    );
  }

  // Work that is done has nothing left, whatever its last checkpoint expected.
  function latestState({ turns, outcome, continued_in: successor }) {
    const own = turns.filter((turn) => turn.platform === turns[0].platform).flatMap((turn) => turn.checkpoints);
    if (!own.length) return {};
    return outcome === "done" || successor ? { Evidence: own.at(-1).evidence } : stateOf(own.at(-1));
  }

  function notFound({ not_found: missing, outcome }) {
    if (!missing) return {};
    const line = ({ query, tool, failed }) => `"${query}" with ${tool}${failed ? " (failed)" : ""}`;
    const { searches, refused, attempts } = missing;
    const isLost = outcome === "not_found" && !searches.length && !attempts.length;
    return {
      "Not found": missing.looking_for,
      [searches.length > 1 ? `${searches.length} searches ran` : "Searched"]: isLost ? "Hermes's history does not have the queries." : searches.map(line),
      [`${refused.length} refused`]: refused.map(line),
      "The model says it tried": attempts,
    };
  }

  function links(request, show) {
    const to = (id) => id && requestLink(id, show, {}, Belay.linkedTitle(request, id));
    return { Continues: to(request.continues), "Written during": to(request.part_of), "Went on in": to(request.continued_in) };
  }

  Belay.requestDetail = (request, show) => {
    if (request.error) return html("div", { class: "detail" }, html("h3", { tabindex: -1 }, "This request cannot be shown"), note(request.error));
    const { id, turns, totals, thread_url: thread } = request;
    const asked = [request.asked_by && `Asked by ${request.asked_by}`, request.channel, moment(request.started_at), request.platform, `profile ${request.profile}`];
    return html(
      "div",
      { class: "detail", "data-key": id },
      html("h3", { tabindex: -1 }, Belay.titleOf(request)),
      html("p", { class: "outcome" }, outcomeBadge(request), " ", request.reason),
      request.log && note("Hermes logged the details in ", code(request.log), ` under session ${request.session_id}.`),
      note(asked.filter(Boolean).join(" · "), thread && [" · ", html("a", { href: thread, target: "_blank", rel: "noreferrer" }, "Open the thread")]),
      facts({ ...links(request, show), ...notFound(request), ...latestState(request), Alerts: request.alerts.map((alert) => alert.replace(/^Request \S+ \(.*?\): /, "")) }),
      figures(request),
      stories(turns),
      turns.length < totals.turns && note(`Only ${number(turns.length)} turns are drawn; the figures count all ${number(totals.turns)}.`),
      note(`Request ${id} · session ${request.session_id}`),
    );
  };

  Belay.historyDetail = ([turn]) =>
    html(
      "div",
      { class: "detail", "data-key": turn.id },
      html("h3", { tabindex: -1 }, `A turn of ${counted(turn.steps, "step")}`),
      note(`${moment(turn.started_at)} · ${duration(turn.seconds)} · session ${turn.session_id} · profile ${turn.profile}`),
      stories([turn]),
    );
})();
