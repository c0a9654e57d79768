// Puts the cards together, and keeps them current. `load({source, since})` gives a view.
(() => {
  const { html, card, choice, note, patternBadge, counted, words, duration, moment } = Belay;
  const REFRESH_MILLISECONDS = 10000;
  const SOURCES = { recorded: "Recorded", history: "Hermes's history" };
  const RANGES = { "24h": "24 h", "7d": "7 days", "30d": "30 days", "": "All" };
  const hasNews = (view) => view.turns || view.error;
  const code = (text) => html("code", {}, text);

  function runningTurn(turn, view, show) {
    const share = turn.allowance ? Math.min(turn.steps / turn.allowance, 1) : 0;
    const tone = share >= 0.9 ? "red" : share >= 0.7 ? "amber" : "blue";
    const age = duration(Math.max(view.generated_at - turn.started_at, 0));
    return html(
      "button",
      { class: "running", onclick: () => show(turn.request_id) },
      html("b", {}, turn.allowance ? `${turn.steps} of ${turn.allowance} steps` : counted(turn.steps, "step")),
      html("span", { class: `meter ${tone}` }, html("span", { style: `width: ${share * 100}%` })),
      html("span", { class: "note" }, `${age} · ${turn.platform} · ${turn.profile}`),
      html("span", {}, patternBadge(turn)),
    );
  }

  function runningCard(view, show) {
    const idle = view.running
      ? note(`No turn was running at ${moment(view.generated_at)}.`)
      : note("History cannot tell. ", code("hermes-belay enable --mode observe"), " records turns as they run.");
    const turns = view.running?.length ? view.running.map((turn) => runningTurn(turn, view, show)) : idle;
    return card("running", "Is anything running long now?", null, turns);
  }

  const alertsCard = ({ alerts }, show) =>
    card(
      "alerts",
      "Latest alerts",
      null,
      alerts.map((alert) =>
        html(
          "button",
          { class: "alert", onclick: () => show(alert.request_id) },
          html("span", { class: "note" }, moment(alert.at)),
          html("span", {}, alert.detail ?? words(alert.name)),
        ),
      ),
    );

  const emptyCard = (view, state) =>
    card(
      "empty",
      state.since ? "No turns in this period" : "No turns yet",
      null,
      view.source === "recorded"
        ? note("Run ", code("hermes-belay enable"), ", restart the gateway and send the bot a message. If that is done, ", code("hermes-belay doctor"), " says what is missing.")
        : note("Hermes's history has no conversation that matches. Send the bot a message, or choose a longer period. ", code("hermes-belay enable"), " adds live turns and checkpoints."),
    );

  function cards(view, state, update, show) {
    if (view.error) return card("error", "These turns cannot be read", null, note(view.error));
    if (!view.turns) return [view.running?.length > 0 && runningCard(view, show), emptyCard(view, state)];
    return [
      runningCard(view, show),
      html("div", { class: "pair" }, Belay.tailCard(view), Belay.exitsCard(view, state, update)),
      Belay.requestsCard(view, state, update),
      view.alerts?.length > 0 && alertsCard(view, show),
      view.malformed_rows > 0 && note(`Skipped ${counted(view.malformed_rows, "malformed row")}.`),
      view.warnings?.map((warning) => note(warning)),
    ];
  }

  // Returns a function that stops the refreshing.
  Belay.mount = (root, { load, live = false }) => {
    const state = { source: "recorded", since: "" };
    let view;
    let latestAsked = 0;

    function draw() {
      const buttons = () => [...root.querySelectorAll("button")];
      const focused = buttons().indexOf(root.getRootNode().activeElement);
      const scrolled = root.querySelector(".list")?.scrollTop;
      const header = html(
        "header",
        {},
        html("div", {}, html("h1", {}, "Where the steps go"), view.generated_at && note(`As of ${moment(view.generated_at)}`)),
        live && choice("Period", RANGES, state.since, (since) => reload({ since })),
        choice("Source", SOURCES, state.source, (source) => reload({ source })),
      );
      root.replaceChildren(...html("div", {}, header, cards(view, state, update, show)).children);
      root.querySelector(".list")?.scrollTo(0, scrolled ?? 0);
      buttons()[focused]?.focus({ preventScroll: true });
    }

    function update(changes) {
      Object.assign(state, changes);
      draw();
    }

    function show(request) {
      update({ request });
      root.querySelector("#requests")?.scrollIntoView({ block: "nearest" });
    }

    async function reload(changes) {
      const asked = ++latestAsked;
      const loaded = await load(Object.assign(state, changes));
      if (asked !== latestAsked) return;
      view = loaded;
      draw();
    }

    // With no turns in either source it stays on the recorded ones, which refresh.
    async function start() {
      view = await load(state);
      const history = !hasNews(view) && (await load({ ...state, source: "history" }));
      if (history && hasNews(history)) view = history;
      update({ source: view.source });
    }

    start();
    const refresh = () => view && state.source === "recorded" && !document.hidden && reload({});
    const timer = live && setInterval(refresh, REFRESH_MILLISECONDS);
    return () => clearInterval(timer);
  };
})();
