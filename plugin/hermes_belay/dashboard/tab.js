// Shows the page as a tab of Hermes's dashboard, in a shadow root so that neither side's styles reach the other.
(() => {
  const sdk = window.__HERMES_PLUGIN_SDK__;
  const folder = new URL("page/", document.currentScript.src);
  const SCRIPTS = ["elements.js", "charts.js", "timeline.js", "detail.js", "requests.js", "place.js", "page.js"];
  let scriptsLoaded;

  const loadScript = (name) =>
    new Promise((onload, onerror) => {
      const attributes = { src: new URL(name, folder), async: false, onload, onerror };
      document.head.append(Object.assign(document.createElement("script"), attributes));
    });

  const get = (route, values) =>
    sdk.fetchJSON(`/api/plugins/belay/${route}?${new URLSearchParams(Object.entries(values).filter(([, value]) => value))}`);

  // Hermes's switcher keeps its profile in the address, leaves out the dashboard's own, and mounts the tab anew.
  const profileOf = ({ profiles }) => (profiles === "all" ? "" : new URLSearchParams(location.search).get("profile") || ".");

  async function view(state) {
    const { source, since } = state;
    // A 0.17.0 gateway does not store the allowance with its sessions.
    const config = source === "history" ? await sdk.fetchJSON("/api/config").catch(() => ({})) : {};
    const turns = Number(config.agent?.max_turns);
    return get("view", { source, since, profile: profileOf(state), allowance: Number.isInteger(turns) && turns > 0 && turns });
  }

  const list = ({ since, outcome, order, page, search, ...state }) =>
    get("requests", { since, outcome, order, page, search, profile: profileOf(state) });
  const request = (id) => get("request", { id });

  // Hermes's themes do not say whether they are dark, but their text colour does.
  function themeOf(element) {
    const canvas = document.createElement("canvas").getContext("2d");
    canvas.fillStyle = getComputedStyle(element).color;
    canvas.fillRect(0, 0, 1, 1);
    const [red, green, blue] = canvas.getImageData(0, 0, 1, 1).data;
    return red + green + blue > 384 ? "dark" : "light";
  }

  function attach(host) {
    const root = Object.assign(document.createElement("div"), { className: "belay" });
    const href = new URL("page.css", folder);
    const styles = Object.assign(document.createElement("link"), { rel: "stylesheet", href });
    (host.shadowRoot ?? host.attachShadow({ mode: "open" })).replaceChildren(styles, root);
    const paint = () => (root.dataset.theme = themeOf(host));
    const themeChanges = new MutationObserver(paint);
    themeChanges.observe(document.documentElement, { attributes: true });
    paint();
    scriptsLoaded ??= Promise.all(SCRIPTS.map(loadScript));
    const mounted = scriptsLoaded.then(() => window.Belay.mount(root, { view, list, request, live: true }));
    return () => {
      themeChanges.disconnect();
      mounted.then((unmount) => unmount());
    };
  }

  window.__HERMES_PLUGINS__.register("belay", function BelayTab() {
    const host = sdk.hooks.useRef(null);
    sdk.hooks.useEffect(() => attach(host.current), []);
    return sdk.React.createElement("div", { ref: host, id: "belay-tab" });
  });
})();
