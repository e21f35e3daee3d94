// Runs each time a live widget enters the page; `this` is its style element.
const root = this.closest(".seqviz-live");

// The outputs just above the widget hold its stored picture, which only a page with no kernel needs.
for (let output = root, depth = 0; output && depth < 4; output = output.parentElement, depth++) {
  const outputs = [...(output.parentElement?.children ?? [])];
  const above = outputs.slice(0, outputs.indexOf(output)).slice(-3);
  const first = above.findLastIndex((node) => node.querySelector(".seqviz-stored"));
  if (first < 0) continue;
  for (const node of above.slice(first)) node.style.display = "none";
  break;
}

if (!window.seqvizLive) {
  window.seqvizLive = true;
  // JupyterLab takes plain keys as commands ("m", "d d"). Saving and running stay its own.
  addEventListener("keydown", (event) => {
    const isCommand = event.ctrlKey || event.metaKey || (event.shiftKey && event.key === "Enter");
    event.target.closest?.(".seqviz-live")?.toggleAttribute("data-lm-suppress-shortcuts", !isCommand);
  }, true);
}
