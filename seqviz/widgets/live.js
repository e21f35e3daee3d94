// Runs when a live widget enters the page; `this` is its style element.
const root = this.closest(".seqviz-live");
const find = (selector) => root.querySelector(selector);
const ABOVE = 64; // pixels of the window left for the cell's own line of code
const BUTTONS = { play: "Play", pause: "Pause", stop: "Stop", retweet: "Repeat" };
let image, reported, size;

// The outputs just above the widget hold its stored picture, which is for a page with no kernel.
function hideStoredPicture() {
  let output = root;
  for (let depth = 0; depth < 3 && !output.parentElement.matches(".widget-box"); depth++) {
    const outputs = [...output.parentElement.children];
    const above = outputs.slice(0, outputs.indexOf(output));
    const note = above.findLastIndex((node) => node.querySelector(".seqviz-stored"));
    if (note >= 0) return above.slice(note).forEach((node) => (node.style.display = "none"));
    output = output.parentElement;
  }
}

function type(field, text) {
  field.value = text;
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

// Tells the style sheet and the kernel how much room the picture has.
function measure() {
  if (!image?.clientWidth) return;
  // A frame grows with its content, so outside JupyterLab the screen is the only fixed measure.
  const tall = root.closest(".jp-WindowedPanel-outer")?.clientHeight ?? 0.7 * screen.height;
  const top = image.closest(".seqviz-stage") ?? root;
  const controls = image.getBoundingClientRect().top - top.getBoundingClientRect().top;
  const height = Math.max(Math.round(tall - controls - ABOVE), 240);
  root.style.setProperty("--seqviz-room", `${height}px`);
  // A message above the picture comes and goes, and should not rearrange it.
  const room = `${image.clientWidth} ${Math.max(Math.round(tall - ABOVE), 240)}`;
  const report = find(".seqviz-room input");
  if (report && room !== reported) type(report, (reported = room));
}

// A picture that the user is working on should not hang out of the window.
function bringIntoView() {
  if (!document.activeElement.closest(".seqviz-image, .seqviz-source")) {
    image?.scrollIntoView({ block: "nearest" });
  }
}

// The widget's parts arrive one by one, and the picture is replaced at each redraw.
function update() {
  if (!image && (image = find(".seqviz-image .widget-html-content"))) {
    const resizing = new ResizeObserver(() => requestAnimationFrame(measure));
    for (const box of [image, root.closest(".jp-WindowedPanel-outer") ?? root]) resizing.observe(box);
  }
  for (const [icon, name] of Object.entries(BUTTONS)) {
    find(`.widget-play .fa-${icon}`)?.closest("button").setAttribute("aria-label", name);
  }
  for (const slider of root.querySelectorAll(".widget-slider")) {
    const name = slider.querySelector("label")?.textContent;
    slider.querySelector(".noUi-handle, .ui-slider-handle")?.setAttribute("aria-label", name);
  }
  const pictures = [...(image?.querySelectorAll(":scope > svg") ?? [])];
  for (const picture of pictures) {
    picture.style.setProperty("--seqviz-height", `${picture.viewBox.baseVal.height}px`);
  }
  const now = pictures.map((picture) => picture.getAttribute("height")).join();
  if (now !== size && root.matches(":focus-within")) bringIntoView();
  size = now;
  measure();
}

function addRow() {
  const rows = find("textarea");
  const [before, row] = [rows.value.trimEnd(), find(".seqviz-next-row").textContent.trim()];
  type(rows, before ? `${before}\n${row}` : row);
  rows.focus();
  rows.setSelectionRange(rows.value.length - row.length, rows.value.length);
}

function copyCode(button) {
  getSelection().selectAllChildren(find(".seqviz-code pre"));
  // Unlike navigator.clipboard, this also works on a server that is reached by plain http.
  if (!document.execCommand("copy")) return;
  const name = button.textContent;
  button.textContent = "Copied";
  if (name !== "Copied") setTimeout(() => (button.textContent = name), 1500);
}

function click(event) {
  const button = event.target.closest("button");
  button?.focus({ preventScroll: true }); // which ipywidgets prevents
  if (button && !button.matches(".seqviz-fold")) bringIntoView();
  if (button?.matches(".seqviz-travel")) root.querySelectorAll(".sv-travels").forEach(seqviz.travel);
  else if (button?.matches(".seqviz-copy")) copyCode(button);
  else if (button?.matches(".seqviz-add-row")) addRow();
  else return;
  event.stopPropagation(); // done here, so that typing cannot overtake the kernel
}

// JupyterLab takes plain keys as commands ("m", "d d"). Saving and running stay its own.
function keepKeys(event) {
  const isCommand = event.ctrlKey || event.metaKey || (event.shiftKey && event.key === "Enter");
  if (!event.target.closest?.(".seqviz-live")) return;
  event.target.toggleAttribute("data-lm-suppress-shortcuts", !isCommand);
}

hideStoredPicture();
if (!root.seqvizStarted) {
  root.seqvizStarted = true;
  root.addEventListener("click", click, true);
  window.addEventListener("keydown", (window.seqvizKeys ??= keepKeys), true);
  new MutationObserver(update).observe(root, { childList: true, subtree: true });
  update();
}
