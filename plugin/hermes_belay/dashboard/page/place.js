// The reader's place on the page: it is kept when the page changes, and given back by the Back button.
Belay.placeIn = (root) => {
  // In the tab, one of Hermes's elements scrolls.
  function scroller() {
    for (let node = root; node; node = node.parentElement ?? node.getRootNode().host) {
      if (node.scrollHeight > node.clientHeight && /auto|scroll/.test(getComputedStyle(node).overflowY) && node !== document.documentElement) return node;
    }
    return document.scrollingElement;
  }

  const upperEdge = () => (scroller() === document.scrollingElement ? 0 : scroller().getBoundingClientRect().top);
  const topOf = (node) => node.getBoundingClientRect().top;
  const isInView = (node) => node.getBoundingClientRect().bottom > upperEdge() && topOf(node) < innerHeight;
  const selectorOf = (node) =>
    node.id ? `#${node.id}` : `#${node.closest(".card").id} .${node.classList[0]}[data-key="${CSS.escape(node.dataset.key)}"]`;

  return {
    // What is in view, and where. The open request comes first, since the list beside it grows.
    note(isReading) {
      if (!scroller().scrollTop && !isReading) return [];
      const found = [".detail[data-key]", ".request", ".card"].flatMap((kind) => [...root.querySelectorAll(kind)]);
      return found.filter(isInView).map((node) => [selectorOf(node), topOf(node)]);
    },

    restore(marks) {
      const [selector, top] = marks.find(([each]) => root.querySelector(each)) ?? [];
      if (selector) scroller().scrollTop += topOf(root.querySelector(selector)) - top;
    },

    toTop: () => (scroller().scrollTop = 0),

    // Scrolls to the element, unless its beginning and `inside` are well in view.
    reveal(selector, inside = "h3") {
      const node = root.querySelector(selector);
      const lowest = node?.querySelector(inside) ?? node;
      if (node && (topOf(node) < upperEdge() || topOf(lowest) > innerHeight * 0.7)) scroller().scrollTop += topOf(node) - upperEdge() - 12;
    },
  };
};
