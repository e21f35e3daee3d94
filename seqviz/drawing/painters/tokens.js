// What tokens do in a browser, for every seqviz picture on the page, whenever it was put there.
// A token is one <g class="sv-token">, with a <g> for its cell in each panel.
globalThis.seqviz ??= {};
if (!globalThis.seqviz.travel) {
  const cellsOf = (token) => [...token.querySelectorAll(":scope > g")];
  const tokenAt = (event) => event.target.closest?.(".seqviz .sv-token");
  const middleOf = (cell) => {
    const { e, f } = cell.transform.baseVal[0].matrix;
    // A box is inset by half of its outline, which is heavier when the cell is marked.
    const box = cell.firstElementChild;
    const [x, y, width, height] = [box.x, box.y, box.width, box.height].map((of) => of.baseVal.value);
    return [e + x + width / 2, f + y + height / 2].map((pixels) => +pixels.toFixed(2));
  };

  // The address is HTML, so that it stays readable however far the picture is scaled down.
  const address = Object.assign(document.createElement("div"), { className: "sv-address" });
  address.style.cssText =
    "position:fixed;z-index:10000;pointer-events:none;white-space:pre-wrap;padding:5px 9px;" +
    "overflow-wrap:anywhere;width:max-content;max-width:calc(100vw - 30px);border-radius:5px;" +
    "font:15px monospace;background:CanvasText;color:Canvas;outline:1px solid Canvas";
  let addressed = null;
  const redrawn = new MutationObserver(() => addressed?.isConnected || showAddress(null));

  function showAddress(cell) {
    addressed = cell;
    if (!cell) {
      redrawn.disconnect();
      return address.remove();
    }
    const token = cell.parentElement;
    const title = token.querySelector("title"); // the browser would show it as well
    if (title) {
      const description = document.createElementNS(token.namespaceURI, "desc");
      description.textContent = title.textContent;
      title.replaceWith(description);
    }
    address.textContent = token.getAttribute("aria-label");
    document.body.append(address);
    redrawn.observe(document.body, { childList: true, subtree: true });
    const box = cell.getBoundingClientRect();
    const room = document.documentElement.clientWidth - address.offsetWidth - 4;
    const above = box.top - address.offsetHeight - 6;
    address.style.left = `${Math.max(4, Math.min(box.left, room))}px`;
    address.style.top = `${above < 0 ? box.bottom + 6 : above}px`;
  }

  function neighbour(token, [across, down]) {
    const [x, y] = middleOf(cellsOf(token)[0]);
    const cost = (other) => {
      const [otherX, otherY] = middleOf(cellsOf(other)[0]);
      const ahead = (otherX - x) * across + (otherY - y) * down;
      const aside = Math.abs((otherX - x) * down) + Math.abs((otherY - y) * across);
      return ahead < 1 ? Infinity : down ? 1000 * ahead + aside : ahead + 1000 * aside;
    };
    const tokens = [...token.ownerSVGElement.querySelectorAll(".sv-token")];
    return tokens.reduce((best, other) => (cost(other) < cost(best) ? other : best), token);
  }

  const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
  const listeners = {
    pointerover: (event) => showAddress(tokenAt(event) && event.target.closest("g")),
    focusin(event) {
      const token = tokenAt(event);
      if (token && addressed?.parentElement !== token) showAddress(cellsOf(token)[0]);
    },
    focusout: (event) => addressed?.parentElement === event.target && showAddress(null),
    scroll: () => addressed && showAddress(addressed),
    keydown(event) {
      const token = tokenAt(event);
      if (event.key === "Escape") showAddress(null);
      if (!token || !ARROWS[event.key]) return;
      event.preventDefault();
      event.stopImmediatePropagation(); // JupyterLab would move to another cell
      const next = neighbour(token, ARROWS[event.key]);
      token.tabIndex = -1;
      next.tabIndex = 0;
      next.focus();
    },
  };
  for (const [name, listener] of Object.entries(listeners)) addEventListener(name, listener, true);

  const PADDED = 0, SORTED = 1, PACKED = 2;
  const LEGS = [[PADDED, SORTED], [SORTED, PACKED], [PACKED, SORTED], [SORTED, PADDED]];
  const journeys = new WeakMap();

  // Sends the tokens from padded to sorted to packed, and back. A second call stops them.
  globalThis.seqviz.travel = async (svg) => {
    if (journeys.has(svg)) return journeys.get(svg)();
    if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
    const tokens = [...svg.querySelectorAll(".sv-token")]
      .map(cellsOf)
      .filter((cells) => cells.length === 3 && cells[PACKED].dataset.time)
      .map((cells) => ({ cells, places: cells.map(middleOf) }))
      .sort(({ places: a }, { places: b }) => a[PACKED][1] - b[PACKED][1] || a[PACKED][0] - b[PACKED][0]);
    const layer = svg.appendChild(document.createElementNS(svg.namespaceURI, "g"));
    layer.setAttribute("class", "sv-travellers");
    layer.setAttribute("aria-hidden", "true");
    for (const token of tokens) {
      token.traveller = layer.appendChild(document.createElementNS(svg.namespaceURI, "g"));
      token.traveller.append(token.cells[PADDED].cloneNode(true));
      for (const cell of token.cells) cell.classList.add("sv-away");
    }
    let flights = [];
    const stop = () => {
      for (const flight of flights) flight.cancel();
      for (const cell of tokens.flatMap((token) => token.cells)) cell.classList.remove("sv-away");
      layer.remove();
      journeys.delete(svg);
    };
    journeys.set(svg, stop);
    try {
      for (const leg of LEGS) {
        // Rows are sorted all at once, but packed one token after another.
        const spread = leg.includes(PACKED) ? Math.min(200 * tokens.length, 3000) : 0;
        flights = tokens.map(({ traveller, places }, place) => {
          const [x, y] = places[PADDED];
          const frames = leg.map((stage) => ({
            transform: `translate(${places[stage][0] - x}px, ${places[stage][1] - y}px)`,
          }));
          const delay = 600 + (spread * place) / tokens.length;
          return traveller.animate(frames, { duration: 900, delay, easing: "ease-in-out", fill: "both" });
        });
        await Promise.all(flights.map((flight) => flight.finished));
      }
      stop();
    } catch (error) {
      if (error.name !== "AbortError") throw error;
    }
  };
}
