// Builds elements and words. Strings only ever become text nodes, so nothing that a user or model wrote is markup.
window.Belay = (() => {
  function fill(node, attributes, children) {
    for (const [name, value] of Object.entries(attributes)) {
      if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
      else if (value !== undefined && value !== null) node.setAttribute(name, value);
    }
    node.append(...children.flat(Infinity).filter((child) => child || child === 0));
    return node;
  }

  const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
  const svg = (tag, attributes = {}, ...children) =>
    fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

  const number = (value) => value.toLocaleString("en");
  const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
  const words = (name) => String(name).replaceAll("_", " ");

  function duration(seconds) {
    if (seconds < 100) return `${seconds < 10 ? +seconds.toFixed(1) : Math.round(seconds)} s`;
    return seconds < 6000 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
  }

  function moment(seconds, withTime = true) {
    const time = withTime && { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
    return new Date(seconds * 1000).toLocaleString("en", { month: "short", day: "numeric", ...time });
  }

  const EXIT_TONES = {
    answered: "quiet",
    suppressed: "quiet",
    running: "green",
    yielded: "blue",
    question: "teal",
    not_found: "olive",
    request_budget: "orange",
    reserve: "amber",
    no_progress: "indigo",
    exhausted: "red",
    guardrail: "indigo",
    provider_error: "pink",
    failed: "brown",
    killed: "brown",
    interrupted: "grey",
    cancelled: "grey",
    unfinished: "grey",
  };
  const exitTone = (reason) => (Object.hasOwn(EXIT_TONES, reason) ? EXIT_TONES[reason] : "violet");
  const PATTERN_TONES = { productive: "green", retrying: "pink", stalled: "amber", looping: "violet" };

  const badge = (text, tone) => html("span", { class: `badge ${tone}` }, words(text));
  const patternBadge = (turn) => turn.pattern && badge(turn.pattern, PATTERN_TONES[turn.pattern]);
  const exitBadge = (turn) => badge(turn.exit_reason, exitTone(turn.exit_reason));
  const note = (...children) => html("p", { class: "note" }, children);

  const card = (id, title, aside, ...children) =>
    html("section", { class: "card", id }, html("header", {}, html("h2", {}, title), aside), children);

  const choice = (label, options, chosen, choose) =>
    html(
      "div",
      { class: "choice", role: "group", "aria-label": label },
      Object.entries(options).map(([value, text]) =>
        html("button", { "aria-pressed": value === chosen, onclick: () => choose(value) }, text),
      ),
    );

  const figure = (value, label, tone = "") =>
    html("div", { class: `figure ${tone}` }, html("b", {}, value), html("span", {}, label));

  // The least of 1, 2, 5, 10, 20 and so on that is at least `rough`.
  function roundStep(rough) {
    const power = 10 ** Math.floor(Math.log10(Math.max(rough, 1)));
    return [1, 2, 5, 10].map((factor) => factor * power).find((step) => step >= rough);
  }

  const multiples = (step, limit) => Array.from({ length: Math.floor(limit / step) + 1 }, (_, i) => i * step);

  return {
    ...{ html, svg, card, choice, figure, note, badge, patternBadge, exitBadge, exitTone },
    ...{ number, counted, words, duration, moment, roundStep, multiples },
  };
})();
