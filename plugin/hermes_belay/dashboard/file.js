// Starts the page in the file that `report --html` writes, which holds all that it can show.
(() => {
  const views = JSON.parse(document.getElementById("views").textContent);
  const { rows, details, filters, page_size: size } = views.requests;
  const root = document.body.firstElementChild;
  const dark = matchMedia("(prefers-color-scheme: dark)");
  const paint = () => (root.dataset.theme = dark.matches ? "dark" : "light");
  dark.addEventListener("change", paint);
  paint();

  const isOn = (name) => (row) => !name || (name === "attention" ? row.needs_attention : row.outcome === name);
  const textOf = (row) => [row.title, row.asked_by, row.channel, row.id, row.platform].join(" ").toLowerCase();

  function list({ outcome, order, page, search }) {
    const terms = search.toLowerCase().split(/\s+/).map((term) => term.replace(/^["“„@]+|["“”]+$/g, "")).filter(Boolean);
    const found = rows.filter((row) => terms.every((term) => textOf(row).includes(term)));
    const held = found.filter(isOn(outcome));
    if (order === "longest") held.sort((one, other) => other.totals.steps - one.totals.steps);
    const start = Math.max(Math.min(page, Math.ceil(held.length / size) - 1), 0) * size;
    return {
      ...views.requests,
      filters: terms.length ? filters.map((each) => ({ ...each, count: found.filter(isOn(each.name)).length })) : filters,
      rows: held.slice(start, start + size),
      start,
      matching: held.length,
      left_out: (filters.find(({ name }) => name === outcome)?.count ?? 0) - rows.filter(isOn(outcome)).length,
    };
  }

  const notHeld = (id) => ({ error: `This file does not hold request ${id}. Write one with report --session ${id}.` });
  Belay.mount(root, {
    mismatch: views.mismatch?.text,
    view: async ({ source }) => ({ ...views[source], upgrade: views.upgrade }),
    list: async (state) => list(state),
    request: async (id) => details.find((each) => each.id === id) ?? notHeld(id),
  });
})();
