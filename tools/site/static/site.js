// A frame does not take the height of its page by itself.
for (const frame of document.querySelectorAll("iframe.packing")) {
  const fit = () => {
    const page = frame.contentDocument.documentElement;
    frame.style.height = `${Math.ceil(page.getBoundingClientRect().height)}px`;
  };
  const follow = () => {
    const page = frame.contentDocument;
    new ResizeObserver(fit).observe(page.documentElement);
    page.onclick = ({ target }) => {
      if (target.id === "travel") bringWhollyIntoView(page.querySelectorAll(".sv-travels"));
    };
  };
  frame.addEventListener("load", follow);
  if (frame.contentDocument.documentElement) follow(); // it may have loaded already
}

// On a phone the panels are stacked, and their tokens would travel off the screen.
function bringWhollyIntoView(pictures) {
  const picture = [...pictures].find((svg) => svg.clientWidth);
  picture.style.maxHeight = `${innerHeight - 80}px`; // less the page's header
  picture.style.minWidth = 0;
  picture.scrollIntoView({ block: "nearest" });
}
addEventListener("click", ({ target }) => {
  if (target.matches(".recorded .travel")) {
    bringWhollyIntoView(target.closest(".recorded").querySelectorAll(".sv-travels"));
  }
});

// Sphinx marks the words of a search in "div.body", or else everywhere, which fails in Furo's icons.
document.querySelector(".article-container").classList.add("body");

// A phone draws no scroll bars. So what is cut off fades out, and a picture also says so.
{
  const signs = new WeakMap();

  function signFor(picture) {
    if (!signs.has(picture)) {
      const sign = Object.assign(document.createElement("button"), { className: "scroll-sign" });
      sign.onclick = () => {
        picture.classList.toggle("whole");
        mark(picture);
      };
      picture.after(sign);
      signs.set(picture, sign);
    }
    return signs.get(picture);
  }

  function mark(box) {
    const beyond = box.scrollWidth - box.clientWidth;
    box.classList.toggle("cut-off", beyond - box.scrollLeft > 2);
    if (beyond > 2) box.tabIndex = 0; // for the arrow keys
    else box.removeAttribute("tabindex");
    if (!box.matches(".picture") || !(beyond > 2 || signs.has(box))) return;
    const sign = signFor(box), isWhole = box.matches(".whole");
    const words = isWhole ? "Enlarge" : "Scroll sideways →  or show it whole";
    if (sign.textContent !== words) sign.textContent = words;
    sign.hidden = beyond <= 2 && !isWhole;
  }

  const BOXES = "article :is(.picture, pre, .table-wrapper)";
  const sizes = new ResizeObserver((entries) =>
    requestAnimationFrame(() => entries.forEach(({ target }) => mark(target))),
  );
  document.querySelectorAll(BOXES).forEach((box) => sizes.observe(box));
  addEventListener("scroll", ({ target }) => target.matches?.(BOXES) && mark(target), true);
  // A recorded widget brings pictures of its own, one after another.
  for (const widget of document.querySelectorAll(".recorded")) {
    new MutationObserver(() => {
      for (const picture of widget.querySelectorAll(".picture")) {
        sizes.unobserve(picture);
        sizes.observe(picture); // which reports it once more
      }
    }).observe(widget, { childList: true, subtree: true });
  }
}
