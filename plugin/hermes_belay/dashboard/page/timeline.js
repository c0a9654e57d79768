// One request as lanes: a lane for each phase or child, a cell for each step.
(() => {
  const { html, svg, words, duration, roundStep, multiples, percent } = Belay;
  const [LANE, CELL, NAMES] = [44, 16, -84];
  const STEP_TONES = { new: "green", failed: "pink", repeated: "violet", empty: "amber", none: "grey" };
  const STEP_WORDS = {
    new: "something new",
    failed: "failed or refused",
    repeated: "a repeat",
    empty: "nothing new",
    none: "no tool result",
  };
  const ACTION_TONES = { advise: "grey", refuse: "amber", end: "red" };
  const ACTION_WORDS = { advise: "a rule advised", refuse: "a rule refused", end: "a rule ended it" };
  const TIME_TICKS = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400];

  Belay.turnNames = (turns) => {
    const counts = {};
    return turns.map((turn) => {
      const isReply = turn.started_by === "message" && turn !== turns[0];
      const kind = isReply ? "reply" : turn.started_by === "message" ? "phase" : (turn.started_by ?? "turn");
      counts[kind] = (counts[kind] ?? 0) + 1;
      const name = words(kind).replace(/^./, (letter) => letter.toUpperCase());
      return turns.length > 1 ? `${name} ${counts[kind]}` : "Turn";
    });
  };

  // Time in which no turn ran, such as waiting for a person, is left out.
  function timeAxis(turns) {
    const idleBefore = new Map();
    let [reached, idle] = [turns[0].started_at, turns[0].started_at];
    for (const turn of turns) {
      idle += Math.max(turn.started_at - reached, 0);
      idleBefore.set(turn, idle);
      reached = Math.max(reached, turn.started_at + turn.seconds);
    }
    const length = Math.max(reached - idle, 0.001);
    return {
      length,
      edge: (turn, step) => (turn.step_times[step] ?? turn.started_at + turn.seconds) - idleBefore.get(turn),
      tick: TIME_TICKS.find((seconds) => seconds >= length / 4) ?? length,
      label: (seconds) => (seconds && seconds % 60 === 0 && seconds < 6000 ? `${seconds / 60} min` : duration(seconds)),
    };
  }

  // History has no times for single steps.
  function stepAxis([turn]) {
    const length = Math.max(turn.steps, 1);
    const label = (step) => (step ? step : "step 0");
    return { length, edge: (_, step) => Math.min(step, length), tick: roundStep(length / 5), label };
  }

  const stepText = ([brought, tools]) => `${[...new Set(tools)].join(", ") || "text"} (${STEP_WORDS[brought]})`;

  // Steps in a row that did the same make one line.
  Belay.stepLines = ({ trail }) => {
    const runs = [];
    for (const [i, text] of trail.map(stepText).entries()) {
      if (runs.at(-1)?.text === text) runs.at(-1).last = i + 1;
      else runs.push({ text, first: i + 1, last: i + 1 });
    }
    return runs.map(({ text, first, last }) => `${first === last ? `Step ${first}` : `Steps ${first} to ${last}`}: ${text}`);
  };

  Belay.ruleLine = ({ step, rule, action, applied }) => {
    const did = { advise: "advised", refuse: "refused a call", end: "ended the turn" };
    return `Step ${step}: the rule ${words(rule)} ${applied ? "" : "would have "}${Object.hasOwn(did, action) ? did[action] : action}`;
  };

  function lane(turn, name, top, x) {
    const titled = (tag, attributes, title) => svg(tag, attributes, svg("title", {}, title));
    const mark = (step, kind, d, title) => svg("svg", { x: percent(x(step)), y: top }, titled("path", { class: kind, d }, title));
    const cell = (step, i) => {
      const room = x(i + 1) - x(i);
      const shape = { x: percent(x(i)), y: top + 16, width: percent(Math.max(room - Math.min(room / 6, 0.2), 0.15)), height: CELL };
      return titled("rect", { class: `bar step ${STEP_TONES[step[0]]}`, ...shape }, `Step ${i + 1}: ${stepText(step)}`);
    };
    return svg(
      "g",
      { class: "lane" },
      svg("text", { class: "name", x: NAMES, y: top + 28 }, name),
      turn.trail.map(cell),
      turn.compressed_after.map((step) => mark(step, "compression", "M-1.5 11h3v26h-3z", `Compression after step ${step}`)),
      turn.interventions.map((each) =>
        mark(Math.max(each.step - 1, 0), `bar rule ${ACTION_TONES[each.action] ?? "grey"}`, "M0 34l4 7h-8z", Belay.ruleLine(each)),
      ),
      turn.checkpoints.map(({ step, decision }) =>
        mark(step, "bar checkpoint blue", "M0 2l6 6l-6 6l-6 -6z", `Checkpoint at step ${step}: ${decision}`),
      ),
    );
  }

  Belay.timeline = (turns) => {
    const axis = turns[0].started_by ? timeAxis(turns) : stepAxis(turns);
    const x = (place) => Math.min(Math.max(place / axis.length, 0), 1) * 100;
    const bottom = turns.length * LANE + 4;
    const names = Belay.turnNames(turns);
    const key = (shape, text) => html("span", { class: `key ${shape}` }, text);
    const drawn = svg(
      "svg",
      { height: bottom + 20, role: "img", "aria-label": "The request's timeline. Each turn below lists the same steps." },
      multiples(axis.tick, axis.length).map((place) => [
        svg("line", { class: "grid", x1: percent(x(place)), x2: percent(x(place)), y1: 4, y2: bottom }),
        svg("text", { x: percent(x(place)), y: bottom + 15, "text-anchor": "middle" }, axis.label(place)),
      ]),
      turns.map((turn, i) => lane(turn, names[i], i * LANE, (step) => x(axis.edge(turn, step)))),
    );
    const has = (selector) => drawn.querySelector(selector);
    return [
      html("div", { class: "lanes", tabindex: turns.length > 8 ? 0 : null }, drawn),
      html(
        "div",
        { class: "legend" },
        Object.entries(STEP_TONES).map(([brought, tone]) => has(`.step.${tone}`) && key(tone, STEP_WORDS[brought])),
        has(".checkpoint") && key("diamond blue", "checkpoint"),
        has(".compression") && key("upright", "compression"),
        Object.entries(ACTION_TONES).map(([action, tone]) => has(`.rule.${tone}`) && key(`triangle ${tone}`, ACTION_WORDS[action])),
      ),
    ];
  };
})();
