// One request as lanes: a lane for each phase or child, a cell for each step.
(() => {
  const { html, svg, words, duration, roundStep, multiples } = Belay;
  const [WIDTH, LEFT, RIGHT, LANE, CELL] = [800, 96, 788, 44, 16];
  const STEP_TONES = { new: "green", failed: "pink", repeated: "violet", empty: "amber", none: "grey" };
  const STEP_WORDS = {
    new: "something new",
    failed: "failed",
    repeated: "a repeat",
    empty: "nothing new",
    none: "no tool result",
  };
  const ACTION_TONES = { advise: "grey", refuse: "amber", end: "red" };
  const TIME_TICKS = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400];

  Belay.turnNames = (turns) => {
    const counts = {};
    return turns.map((turn) => {
      const kind = !turn.started_by ? "turn" : turn.started_by === "message" ? "phase" : turn.started_by;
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
      tick: TIME_TICKS.find((seconds) => seconds >= length / 7) ?? length,
      label: (seconds) => (seconds && seconds % 60 === 0 && seconds < 6000 ? `${seconds / 60} min` : duration(seconds)),
    };
  }

  // History has no times for single steps.
  function stepAxis([turn]) {
    const length = Math.max(turn.steps, 1);
    const label = (step) => (step ? step : "step 0");
    return { length, edge: (_, step) => Math.min(step, length), tick: roundStep(length / 8), label };
  }

  function lane(turn, name, top, x) {
    const titled = (tag, attributes, title) => svg(tag, attributes, svg("title", {}, title));
    const cell = ([brought, tools], i) => {
      const room = x(i + 1) - x(i);
      const shape = { x: x(i), y: top + 16, width: Math.max(room - (room > 3 ? 1 : 0), 0.6), height: CELL };
      const title = `Step ${i + 1}: ${tools.join(", ") || "text"} (${STEP_WORDS[brought]})`;
      return titled("rect", { class: `bar step ${STEP_TONES[brought]}`, ...shape }, title);
    };
    const checkpoint = ({ step, decision }) =>
      titled("path", { class: "bar checkpoint blue", d: `M${x(step)} ${top + 2}l6 6l-6 6l-6 -6z` }, `Checkpoint at step ${step}: ${decision}`);
    const compression = (step) =>
      titled("rect", { class: "compression", x: x(step) - 1.5, y: top + 11, width: 3, height: CELL + 10 }, `Compression after step ${step}`);
    const intervention = ({ step, rule, action, applied }) =>
      titled(
        "path",
        { class: `bar rule ${ACTION_TONES[action] ?? "grey"}`, d: `M${x(Math.max(step - 1, 0))} ${top + 34}l4 7h-8z` },
        `Step ${step}: ${words(rule)}, ${applied ? "" : "would "}${action}`,
      );
    return svg(
      "g",
      { class: "lane" },
      svg("text", { class: "name", x: turn.started_by === "subagent" ? 10 : 0, y: top + 28 }, name),
      turn.trail.map(cell),
      turn.compressed_after.map(compression),
      turn.interventions.map(intervention),
      turn.checkpoints.map(checkpoint),
    );
  }

  Belay.timeline = (turns) => {
    const axis = turns[0].started_by ? timeAxis(turns) : stepAxis(turns);
    const x = (place) => LEFT + Math.min(Math.max(place / axis.length, 0), 1) * (RIGHT - LEFT);
    const bottom = turns.length * LANE + 4;
    const names = Belay.turnNames(turns);
    const key = (shape, text) => html("span", { class: `key ${shape}` }, text);
    return [
      svg(
        "svg",
        { viewBox: `0 0 ${WIDTH} ${bottom + 20}`, role: "img", "aria-label": "The request's timeline" },
        multiples(axis.tick, axis.length).map((place) => [
          svg("line", { class: "grid", x1: x(place), x2: x(place), y1: 4, y2: bottom }),
          svg("text", { x: Math.min(x(place), WIDTH - 22), y: bottom + 15, "text-anchor": "middle" }, axis.label(place)),
        ]),
        turns.map((turn, i) => lane(turn, names[i], i * LANE, (step) => x(axis.edge(turn, step)))),
      ),
      html(
        "div",
        { class: "legend" },
        Object.entries(STEP_TONES).map(([brought, tone]) => key(tone, STEP_WORDS[brought])),
        [key("diamond blue", "checkpoint"), key("upright", "compression"), key("triangle grey", "rule fired")],
      ),
    ];
  };
})();
