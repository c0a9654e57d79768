// Builds elements and words. Strings only ever become text nodes, so nothing that a user or model wrote is markup.
window.Belay = (() => {
  function fill(node, attributes, children) {
    for (const [name, value] of Object.entries(attributes)) {
      if (name.startsWith("on")) node[name] = value;
      else if (value !== undefined && value !== null) node.setAttribute(name, value);
    }
    node.append(...children.flat(Infinity).filter((child) => child || child === 0));
    return node;
  }

  const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
  const svg = (tag, attributes = {}, ...children) =>
    fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

  const keyOf = (node) => `${node.nodeName} ${node.dataset?.key ?? (node.id || node.classList?.[0] || "")}`;

  // Makes `shown` read as `wanted` does and touches nothing else, so that selection, focus and scrolling stay.
  function patchChildren(shown, wanted) {
    const spare = new Map();
    for (const node of shown.childNodes) spare.set(keyOf(node), [...(spare.get(keyOf(node)) ?? []), node]);
    const nodes = [...wanted.childNodes].map((node) => patched(spare.get(keyOf(node))?.shift(), node));
    for (const node of [...spare.values()].flat()) node.remove();
    let next = shown.firstChild;
    for (const node of nodes) {
      if (node === next) next = next.nextSibling;
      else shown.insertBefore(node, next);
    }
  }

  function patched(shown, wanted) {
    if (!shown) return wanted;
    if (shown.nodeType === Node.TEXT_NODE) {
      if (shown.data !== wanted.data) shown.data = wanted.data;
      return shown;
    }
    for (const name of new Set([...shown.getAttributeNames(), ...wanted.getAttributeNames()])) {
      const value = wanted.getAttribute(name);
      if (name === "open" || shown.getAttribute(name) === value) continue; // the reader opens and closes
      if (value === null) shown.removeAttribute(name);
      else shown.setAttribute(name, value);
      if (name === "value") shown.value = value; // only then, or a refresh would undo what is being typed
    }
    shown.onclick = wanted.onclick;
    patchChildren(shown, wanted);
    return shown;
  }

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
  const OUTCOME_TONES = {
    running: "blue",
    waiting: "amber",
    done: "green",
    not_found: "olive",
    stopped: "grey",
    ended: "orange",
    failed: "red",
    interrupted: "violet",
  };

  const badge = (text, tone) => html("span", { class: `badge ${tone}` }, words(text));
  const outcomeBadge = (request) => badge(request.outcome_text, OUTCOME_TONES[request.outcome]);
  const exitBadge = (turn) => badge(turn.exit_reason, exitTone(turn.exit_reason));
  const code = (text) => html("code", {}, text);
  const bullets = (items) => html("ul", {}, items.map((item) => html("li", {}, item)));
  const folded = (summary, ...children) => html("details", {}, html("summary", {}, summary), children);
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

  // A request has an address of its own, and so has a turn from history. A plain click shows it in place.
  const requestLink = (...rest) => link("request", ...rest);

  function link(kind, id, show, attributes, ...children) {
    const address = new URL(location.href);
    address.searchParams.set(kind, id);
    const onclick = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      show(id);
    };
    return html("a", { href: address.search, "data-key": id, onclick, ...attributes }, children);
  }

  // The least of 1, 2, 5, 10, 20 and so on that is at least `rough`.
  function roundStep(rough) {
    const power = 10 ** Math.floor(Math.log10(Math.max(rough, 1)));
    return [1, 2, 5, 10].map((factor) => factor * power).find((step) => step >= rough);
  }

  const multiples = (step, limit) => Array.from({ length: Math.floor(limit / step) + 1 }, (_, i) => i * step);

  // Charts are laid out in shares of their width, so that their text keeps its size on any screen.
  const percent = (value) => `${+value.toFixed(3)}%`;

  return {
    ...{ html, svg, patchChildren, card, choice, figure, note, code, bullets, folded, link, requestLink },
    ...{ badge, outcomeBadge, exitBadge, exitTone, OUTCOME_TONES },
    ...{ number, counted, words, duration, moment, roundStep, multiples, percent },
  };
})();
