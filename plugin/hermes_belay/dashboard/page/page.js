// Puts the cards together, and keeps them current. Its data comes from `view`, `list` and `request`.
(() => {
  const { html, card, choice, note, code, requestLink, patchChildren, counted, words, moment } = Belay;
  const REFRESH_MILLISECONDS = 10000;
  const SOURCES = { recorded: "Recorded", history: "Hermes's history" };
  const RANGES = { "24h": "24 h", "7d": "7 days", "30d": "30 days", "": "All" };
  const IN_THE_ADDRESS = { request: "", outcome: "", order: "latest", since: "", profiles: "" };

  const alertsCard = ({ alerts }, { show }) =>
    card(
      "alerts",
      "Latest alerts",
      null,
      alerts.map((alert) =>
        requestLink(
          alert.request_id,
          show,
          { class: "alert", "data-key": `${alert.at} ${alert.name}` },
          html("span", { class: "note" }, moment(alert.at)),
          html("span", {}, alert.detail ?? words(alert.name)),
        ),
      ),
    );

  const wasteCard = ({ notable }) =>
    card("waste", "Cron jobs to look at", null, notable.map(({ text, pause, edit }) =>
      html("p", {}, text, edit ? " To change it: " : " To pause it: ", code(edit || pause))));

  function spendingCard(spending) {
    const groups = { platforms: "Platform", cron_jobs: "Cron job", people: "Person", days: "Day" };
    const dollars = (cost) => (cost > 0 && cost < 0.01 ? "under $0.01" : `$${cost.toFixed(2)}`);
    const cost = ({ cost, cost_status: status }) => ({ estimated: () => dollars(cost), partial: () => `at least ${dollars(cost)}` })[status]?.() ?? status;
    const row = (tag, ...cells) => html("tr", {}, cells.map((cell) => html(tag, {}, cell)));
    const table = ([key, title]) =>
      spending[key].length > 0 &&
      html(
        "table",
        {},
        row("th", title, "Steps", "Tokens", "Cost"),
        spending[key].map((each) => row("td", each.title ?? each.name, Belay.number(each.steps), each.tokens ? Belay.number(each.tokens) : "unknown", cost(each))),
      );
    return card("spending", "Where it went", null, html("div", { class: "spending" }, Object.entries(groups).map(table)));
  }

  function emptyCard(view, state, { mismatch, live }) {
    const empty = (title, ...text) => card("empty", title, null, note(text));
    const refreshes = live && " This page shows a request as soon as there is one.";
    if (mismatch) return empty("Nothing matches", mismatch);
    if (state.since) return empty("Nothing in this period", "Choose a longer one.");
    if (view.source === "history") return empty("No conversations", "Hermes's history has none to show.");
    if (view.plugin_is_loaded) return empty("No requests yet", "The plugin is running. Send the bot a message.", refreshes);
    return empty(
      "No requests yet",
      ["No running Hermes has the plugin loaded. If it is not enabled, run ", code("hermes-belay enable"), ". "],
      ["Then start the gateway anew; ", code("hermes-belay doctor"), " says what is missing.", refreshes],
    );
  }

  function cards({ view, list, detail }, state, actions, options) {
    const error = view.error ?? list?.error;
    if (error) return card("error", "These turns cannot be read", null, note(error));
    const requests = list
      ? (list.total > 0 || detail) && [
          html("div", { class: "pair", id: "now" }, Belay.attentionCard(list, actions), Belay.runningCard(list, view, actions)),
          Belay.requestsCard(list, detail, state, actions),
        ]
      : view.turns > 0 && Belay.historyCard(view, state, actions);
    return [
      view.spending?.notable.length > 0 && wasteCard(view.spending),
      requests || emptyCard(view, state, options),
      view.turns > 0 && html("div", { class: "pair", id: "turns" }, Belay.tailCard(view), Belay.exitsCard(view, state, actions.update)),
      view.turns > 0 && spendingCard(view.spending),
      view.alerts?.length > 0 && alertsCard(view, actions),
      view.malformed_rows > 0 && note(`Skipped ${counted(view.malformed_rows, "malformed row")}.`),
      view.warnings?.map((warning) => note(warning)),
    ];
  }

  function readAddress() {
    const query = new URLSearchParams(location.search);
    return Object.fromEntries(Object.entries(IN_THE_ADDRESS).map(([name, usual]) => [name, query.get(name) ?? usual]));
  }

  // Returns a function that stops the refreshing.
  Belay.mount = (root, options) => {
    // `source` stays empty until the reader chooses one.
    const state = { source: "", page: 0, ...readAddress() };
    let shown = {};
    let trouble;
    let latestAsked = 0;
    let unanswered = 0;
    let figuresAreStale = true;

    function header() {
      const { view } = shown;
      const chosenProfile = view?.profiles?.[0] ?? "This profile";
      return html(
        "header",
        {},
        html(
          "div",
          {},
          html("h1", {}, "Requests and their outcomes"),
          html(
            "p",
            { class: trouble ? "note stale" : "note", role: trouble && "alert" },
            view && `As of ${moment(view.generated_at)}`,
            trouble && view && `. The last refresh failed (${trouble}), and will be tried again.`,
            trouble && !view && `Nothing could be loaded (${trouble}). If the plugin was enabled or upgraded while this dashboard ran, restart the dashboard.`,
          ),
        ),
        view?.has_other_profiles && choice("Profiles", { "": chosenProfile, all: "All profiles" }, state.profiles, (profiles) => rescope({ profiles })),
        options.live && choice("Period", RANGES, state.since, (since) => rescope({ since })),
        choice("Source", SOURCES, view?.source, (source) => rescope({ source, request: "" })),
      );
    }

    const draw = () => patchChildren(root, html("div", {}, header(), shown.view && cards(shown, state, actions, options)));

    // With nothing recorded it shows Hermes's history, until a request comes.
    async function loadFigures() {
      const view = await options.view({ ...state, source: state.source || "recorded" });
      if (state.source || view.turns || view.error || state.since || state.request) return view;
      const isKept = shown.view?.source === "history" && !figuresAreStale;
      const history = isKept ? shown.view : await options.view({ ...state, source: "history" });
      return history.turns ? history : view;
    }

    async function load(withFigures) {
      const loading = withFigures || figuresAreStale ? loadFigures() : shown.view;
      const [view, list] = await Promise.all([loading, state.source !== "history" && options.list(state)]);
      if (view.source === "history" && !list.total) return { view };
      const stays = !figuresAreStale && shown.detail?.id; // a refresh must not change which request is open
      const chosen = state.request || stays || (list.attention?.[0] ?? list.rows?.[0])?.id;
      return { view, list, detail: chosen && (await options.request(chosen)) };
    }

    // A failure leaves what is shown in its place.
    async function reload({ isRefresh = false } = {}) {
      const asked = ++latestAsked;
      unanswered++;
      const loaded = await load(isRefresh).catch((error) => ({ failure: error.message || "no answer" }));
      unanswered--;
      if (asked !== latestAsked) return;
      trouble = loaded.failure ?? (isRefresh && shown.view && !shown.view.error ? (loaded.view.error ?? loaded.list?.error) : undefined);
      if (!trouble) [shown, figuresAreStale] = [loaded, false];
      draw();
    }

    function go(changes) {
      Object.assign(state, changes);
      const address = new URL(location.href);
      for (const [name, usual] of Object.entries(IN_THE_ADDRESS)) {
        if (state[name] === usual) address.searchParams.delete(name);
        else address.searchParams.set(name, state[name]);
      }
      if (address.href !== location.href) history.pushState(history.state, "", address);
      return reload();
    }

    function rescope(changes) {
      figuresAreStale = true;
      return go({ ...changes, page: 0 });
    }

    function revealDetail() {
      const heading = root.querySelector(".detail h3");
      const top = heading?.getBoundingClientRect().top;
      if (top < 60 || top > innerHeight * 0.7) heading.parentNode.scrollIntoView();
      heading?.focus({ preventScroll: true });
    }

    const actions = {
      go,
      show: (request) => go({ request }).then(revealDetail),
      filter: (outcome) => go({ outcome, page: 0 }).then(() => root.querySelector(".filters")?.scrollIntoView({ block: "nearest" })),
      update(changes) {
        Object.assign(state, changes);
        draw();
      },
    };

    function followAddress() {
      Object.assign(state, readAddress(), { page: 0 });
      figuresAreStale = true;
      reload();
    }

    reload().then(() => state.request && revealDetail());
    const isDue = () => !document.hidden && !unanswered && (state.source !== "history" || trouble);
    const timer = options.live && setInterval(() => isDue() && reload({ isRefresh: true }), REFRESH_MILLISECONDS);
    addEventListener("popstate", followAddress);
    return () => {
      clearInterval(timer);
      removeEventListener("popstate", followAddress);
    };
  };
})();
