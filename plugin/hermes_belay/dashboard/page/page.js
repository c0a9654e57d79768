// Puts the cards together, and keeps them current. Its data comes from `view`, `list` and `request`.
(() => {
  const { html, card, choice, note, code, requestLink, patchChildren, counted, words, moment } = Belay;
  const REFRESH_MILLISECONDS = 10000;
  const SOURCES = { recorded: "Recorded", history: "Hermes's history" };
  const RANGES = { "24h": "24 h", "7d": "7 days", "30d": "30 days", "": "All" };
  const IN_THE_ADDRESS = { request: "", turn: "", outcome: "", search: "", order: "latest", page: 0, since: "", profiles: "" };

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

  const howToRecord = ({ plugin_is_loaded: isLoaded }, { live }) => [
    isLoaded
      ? "The plugin is running. Send the bot a message."
      : ["No running Hermes has the plugin loaded. If it is not enabled, run ", code("hermes-belay enable"), ". Then start the gateway anew; ", code("hermes-belay doctor"), " says what is missing."],
    live && " This page shows a request as soon as there is one.",
  ];

  function emptyCard(view, recorded, state, options) {
    const empty = (title, ...text) => card("empty", title, null, note(text));
    if (options.mismatch) return empty("Nothing matches", options.mismatch);
    if (view.source === "recorded" && recorded.is_empty) return empty("No requests yet", howToRecord(recorded, options));
    return state.since ? empty("Nothing in this period", "Choose a longer one.") : empty("No conversations", "Hermes's history has none to show.");
  }

  // Commands stand between backticks.
  const upgradeLine = ({ text, is_trouble: isTrouble }) =>
    html("p", { id: "upgrade" }, Belay.badge("Upgrade", isTrouble ? "red" : "blue"), " ", text.split("`").map((part, i) => (i % 2 ? code(part) : part)));

  function cards({ view, recorded, list, detail }, state, actions, options) {
    const error = view.error ?? list?.error;
    if (error) return card("error", "These turns cannot be read", null, note(error));
    const requests = list
      ? (list.total > 0 || detail) && [
          list.total > 0 &&
            html("div", { class: "pair", id: "now", style: `min-height: ${state.heightOfNow}px` }, Belay.attentionCard(list, actions), Belay.runningCard(list, view, actions)),
          Belay.requestsCard(list, detail, state, actions),
        ]
      : view.turns > 0 && Belay.historyCard(view, state, actions);
    return [
      view.upgrade && upgradeLine(view.upgrade),
      view.spending?.notable.length > 0 && wasteCard(view.spending),
      recorded.is_empty && requests && !list?.total && card("next", "Nothing is recorded yet", null, note(!list && "This is Hermes's own history. ", howToRecord(recorded, options))),
      requests || emptyCard(view, recorded, state, options),
      view.turns > 0 && html("div", { class: "pair", id: "turns" }, Belay.tailCard(view), Belay.exitsCard(view, state, actions.update)),
      view.turns > 0 && spendingCard(view.spending),
      view.alerts?.length > 0 && alertsCard(view, actions),
      view.malformed_rows > 0 && note(`Skipped ${counted(view.malformed_rows, "malformed row")}.`),
      view.warnings?.map((warning) => note(warning)),
    ];
  }

  function readAddress() {
    const query = new URLSearchParams(location.search);
    const given = Object.fromEntries(Object.entries(IN_THE_ADDRESS).map(([name, usual]) => [name, query.get(name) ?? usual]));
    return { ...given, page: Math.min(Math.max(parseInt(given.page) || 0, 0), 1e9) };
  }

  // Returns a function that stops the refreshing.
  Belay.mount = (root, options) => {
    // `source` stays empty until the reader chooses one.
    const state = { source: "", heightOfNow: 0, ...readAddress() };
    const place = Belay.placeIn(root);
    let shown = {};
    let trouble;
    let latestAsked = 0;
    let unanswered = 0;
    let figuresAreStale = true;
    let mustClose = false; // it outlasts a load that fails

    function header() {
      const { view } = shown;
      const chosenProfile = view?.profiles?.[0] ?? "This profile";
      return html(
        "header",
        {},
        html("div", {}, html("h1", {}, "Requests and their outcomes"), note(view && `As of ${moment(view.generated_at)}`)),
        view?.has_other_profiles && choice("Profiles", { "": chosenProfile, all: "All profiles" }, state.profiles, (profiles) => rescope({ profiles })),
        options.live && choice("Period", RANGES, state.since, (since) => rescope({ since })),
        choice("Source", SOURCES, view?.source, (source) => rescope({ source })),
      );
    }

    function troubleLine() {
      const text = shown.view
        ? `Loading failed (${trouble}), and will be tried again. The page is as it was on ${moment(shown.view.generated_at)}.`
        : `Nothing could be loaded (${trouble}). If the plugin was enabled or upgraded while this dashboard ran, restart the dashboard.`;
      return html("p", { class: "trouble", role: "alert" }, text);
    }

    function draw() {
      const marks = place.note(state.request || state.turn);
      patchChildren(root, html("div", {}, header(), shown.view && cards(shown, state, actions, options), trouble && troubleLine()));
      place.restore(marks);
    }

    // With nothing recorded it shows Hermes's history, until a request comes or for as long as a turn is open.
    async function loadFigures() {
      const recorded = await options.view({ ...state, source: "recorded" });
      const isChosen = state.turn || state.source === "history";
      if (!isChosen && (state.source || state.request || !recorded.is_empty)) return { view: recorded, recorded };
      const isKept = shown.view?.source === "history" && !figuresAreStale;
      const history = isKept ? { ...shown.view, upgrade: recorded.upgrade } : await options.view({ ...state, source: "history" });
      return { view: isChosen || history.turns ? history : recorded, recorded };
    }

    async function loadRequests() {
      const list = await options.list(state);
      const isNarrowed = state.outcome || state.search;
      const first = (!isNarrowed && list.attention?.[0]) || list.rows?.[0];
      const chosen = state.request || (!mustClose && shown.detail?.id) || first?.id;
      return { list, detail: chosen && (await options.request(chosen)) };
    }

    async function load(isRefresh) {
      const isHistory = state.turn || state.source === "history";
      const [{ view, recorded }, requests] = await Promise.all([isRefresh || figuresAreStale ? loadFigures() : shown, isHistory ? {} : loadRequests()]);
      if (view.source === "history" && !requests.list?.total) return { view, recorded };
      return { view: recorded, recorded, ...requests };
    }

    // A failure leaves what is shown in its place. The result says whether the page now shows what was asked for.
    async function reload({ isRefresh = false, keepsOpen = isRefresh } = {}) {
      const asked = ++latestAsked;
      mustClose ||= !keepsOpen;
      unanswered++;
      root.setAttribute("aria-busy", !isRefresh);
      const loaded = await load(isRefresh).catch((error) => ({ failure: error.message || "no answer" }));
      unanswered--;
      if (asked !== latestAsked) return false;
      root.setAttribute("aria-busy", false);
      trouble = loaded.failure ?? (isRefresh && shown.view && !shown.view.error ? (loaded.view.error ?? loaded.list?.error) : undefined);
      if (!trouble) [shown, figuresAreStale, mustClose] = [loaded, false, false];
      // At the top of the page, no scrolling could make up for a card that shrinks.
      state.heightOfNow = isRefresh ? (root.querySelector("#now")?.offsetHeight ?? 0) : 0;
      draw();
      return !trouble;
    }

    function go(changes, { keepsOpen = true } = {}) {
      const marks = place.note(false);
      Object.assign(state, changes);
      const address = new URL(location.href);
      for (const [name, usual] of Object.entries(IN_THE_ADDRESS)) {
        if (state[name] === usual) address.searchParams.delete(name);
        else address.searchParams.set(name, state[name]);
      }
      if (address.href !== location.href) {
        history.replaceState({ ...history.state, belay: marks }, "");
        history.pushState({ ...history.state, belay: null }, "", address);
      }
      return reload({ keepsOpen });
    }

    // The request that was open may not be among those that are left.
    const goAndClose = (changes) => go({ ...changes, request: "", turn: "", page: 0 }, { keepsOpen: false });

    function rescope(changes) {
      figuresAreStale = true;
      return goAndClose(changes);
    }

    function revealDetail(isLoaded) {
      if (!isLoaded) return;
      place.reveal(".detail");
      root.querySelector(".detail h3")?.focus({ preventScroll: true });
    }

    function revealList(isLoaded) {
      if (!isLoaded) return;
      place.reveal("#requests", ".list");
      root.querySelector("#requests .request")?.focus({ preventScroll: true });
    }

    const actions = {
      go,
      show: (request) => go({ request }).then(revealDetail),
      showTurn: (turn) => go({ turn }).then(revealDetail),
      narrow: (changes) => goAndClose(changes).then((isLoaded) => isLoaded && place.reveal("#requests", ".list")),
      turnTo: (page) => go({ page }).then(revealList),
      update(changes) {
        Object.assign(state, changes);
        draw();
      },
    };

    async function followAddress() {
      const [marks, now] = [history.state?.belay, readAddress()];
      figuresAreStale ||= ["since", "profiles"].some((name) => now[name] !== state[name]) || !now.turn !== !state.turn;
      Object.assign(state, now);
      if (!(await reload())) return;
      if (marks?.length) place.restore(marks);
      else if (marks) place.toTop();
      else if (state.request || state.turn) revealDetail(true);
      else place.reveal("#requests", ".list");
    }

    reload().then((isLoaded) => revealDetail(isLoaded && (state.request || state.turn)));
    const timer = options.live && setInterval(() => !document.hidden && !unanswered && reload({ isRefresh: true }), REFRESH_MILLISECONDS);
    addEventListener("popstate", followAddress);
    return () => {
      clearInterval(timer);
      removeEventListener("popstate", followAddress);
    };
  };
})();
