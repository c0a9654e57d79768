// The lists of requests: those that need attention, those that are running, and all of them.
(() => {
  const { html, card, choice, note, code, outcomeBadge, exitBadge, link, requestLink, OUTCOME_TONES } = Belay;
  const { number, counted, moment } = Belay;

  function row(request, show, { isChosen, says, below } = {}) {
    const other = request.part_of ?? request.continues;
    const follows = other && `${request.part_of ? "During" : "Continues"} “${Belay.linkedTitle(request, other)}”`;
    const facts = [says, request.asked_by ?? request.platform, request.channel, moment(request.started_at), counted(request.totals.steps, "step"), request.cost > 0 && request.cost_text];
    return requestLink(
      request.id,
      show,
      { class: "request", "aria-current": isChosen },
      html("span", { class: "title" }, Belay.titleOf(request)),
      outcomeBadge(request),
      follows && html("span", { class: "note follows" }, follows),
      html("span", { class: "note" }, facts.filter(Boolean).join(" · ")),
      below,
    );
  }

  Belay.attentionCard = ({ attention, attention_total: total }, { show, narrow }) =>
    card(
      "attention",
      "Needs attention",
      total > attention.length && html("button", { class: "more", onclick: () => narrow({ outcome: "attention", search: "" }) }, `Show all ${number(total)}`),
      total
        ? html("div", { class: "list" }, attention.map((request) => row(request, show, { says: request.reason.replace(/\.$/, "") })))
        : note("Nothing in this period. A request is listed while it waits for a person. One that failed, was interrupted or was ended by a rule stays for seven days, or until a later request takes it up."),
    );

  function progress(turn) {
    const share = turn.allowance ? Math.min(turn.steps / turn.allowance, 1) : 0;
    const tone = share >= 0.9 ? "red" : share >= 0.7 ? "amber" : "blue";
    return html(
      "span",
      { class: "progress" },
      html("span", { class: `meter ${tone}` }, html("span", { style: `width: ${share * 100}%` })),
      html("b", {}, turn.allowance ? `${turn.steps} of ${turn.allowance} steps` : counted(turn.steps, "step")),
    );
  }

  Belay.runningCard = (list, view, { show }) => {
    const listed = (request) => {
      const turns = (view.running ?? []).filter((turn) => turn.request_id === request.id);
      const says = turns.map((turn) => turn.pattern).find((pattern) => pattern && pattern !== "productive");
      return row(request, show, { says, below: turns.map(progress) });
    };
    const aside = note("The ticks are at 70% and 90% of a turn's steps");
    return list.running.length > 0 && card("running", "Running now", aside, html("div", { class: "list" }, list.running.map(listed)));
  };

  function filters(list, state, narrow) {
    const button = ({ name, text, count }) =>
      (count > 0 || !name || name === state.outcome) &&
      html(
        "button",
        { class: OUTCOME_TONES[name], "data-key": name, "aria-pressed": name === state.outcome, onclick: () => narrow({ outcome: name }) },
        `${text} `,
        html("b", {}, number(count)),
      );
    return html("div", { class: "filters", role: "group", "aria-label": "Outcome" }, list.filters.map(button));
  }

  function searchForm(state, narrow) {
    const onsubmit = (event) => {
      event.preventDefault();
      narrow({ search: event.target.elements[0].value.trim() });
    };
    const oninput = (event) => !event.target.value && state.search && narrow({ search: "" });
    const label = "Text, person or channel";
    return html(
      "form",
      { class: "search", role: "search", onsubmit },
      html("input", { type: "search", value: state.search, placeholder: label, "aria-label": label, oninput }),
      html("button", {}, "Search"),
    );
  }

  function pager({ start, rows, matching, page_size: size }, turnTo) {
    const turn = (text, pages, isPossible) =>
      html("button", { "aria-disabled": !isPossible, onclick: () => isPossible && turnTo(start / size + pages) }, text);
    return (
      matching > size &&
      html(
        "div",
        { class: "pager" },
        note(`${number(start + 1)} to ${number(start + rows.length)} of ${number(matching)}`),
        turn("Previous", -1, start > 0),
        turn("Next", 1, start + size < matching),
      )
    );
  }

  Belay.requestsCard = (list, detail, state, { go, show, narrow, turnTo }) =>
    card(
      "requests",
      "Requests",
      choice("Order", { latest: "Latest", longest: "Longest" }, state.order, (order) => go({ order, page: 0 })),
      searchForm(state, narrow),
      filters(list, state, narrow),
      html(
        "div",
        { class: "split" },
        html(
          "div",
          { class: "list" },
          list.rows.map((request) => row(request, show, { isChosen: request.id === detail?.id })),
          !list.rows.length && html("div", { class: "pager" }, note(`No request in this period ${state.search ? "matches" : "has that outcome"}.`)),
          pager(list, turnTo),
          list.has_more_matches && html("div", { class: "pager" }, note("Only the latest matches are counted and listed. Add a word to find older ones.")),
          list.left_out > 0 &&
            html("div", { class: "pager" }, note(`This file leaves out ${number(list.left_out)} more. Write another with `, code("--since"), " and ", code("--until"), ", or use the dashboard's tab.")),
        ),
        detail && Belay.requestDetail(detail, show),
      ),
    );

  // History knows no requests and no outcomes, only turns.
  Belay.historyCard = (view, state, { showTurn }) => {
    const ids = view.lists.longest;
    const chosen = ids.includes(state.turn) ? state.turn : ids[0];
    const listed = (id) => {
      const [turn] = view.requests[id].turns;
      return link(
        "turn",
        id,
        showTurn,
        { class: "request", "aria-current": id === chosen },
        html("span", { class: "title" }, counted(turn.steps, "step")),
        exitBadge(turn),
        html("span", { class: "note" }, `${moment(turn.started_at)} · ${turn.platform}`),
      );
    };
    return card(
      "requests",
      "The longest turns",
      note("History knows turns, but not requests or their outcomes"),
      html("div", { class: "split" }, html("div", { class: "list" }, ids.map(listed)), chosen && Belay.historyDetail(view.requests[chosen].turns)),
    );
  };
})();
