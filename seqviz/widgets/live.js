// Runs when a live widget enters the page; `this` is its style element.
const root = this.closest(".seqviz-live");
const find = (selector) => root.querySelector(selector);
const ABOVE = 64; // pixels of the window left for the cell's own line of code
const HANDLE = ".noUi-handle, .ui-slider-handle"; // a slider's, in ipywidgets 8 and 7
const BUTTONS = { play: "Play", pause: "Pause", stop: "Stop", retweet: "Repeat" };
let image, reported, size, focused, travelling;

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
    slider.querySelector(HANDLE)?.setAttribute("aria-label", name);
  }
  const pictures = [...(image?.querySelectorAll(":scope > svg") ?? [])];
  for (const picture of pictures) {
    picture.style.setProperty("--seqviz-height", `${picture.viewBox.baseVal.height}px`);
  }
  const now = pictures.map((picture) => picture.getAttribute("height")).join();
  if (now !== size && root.matches(":focus-within")) bringIntoView();
  size = now;
  measure();
  restoreFocus();
  // A redraw that was under way when the tokens set off has replaced their picture.
  if (travelling && !travelling.isConnected) travel();
}

const tokens = () => [...root.querySelectorAll(".sv-token")];

// A redraw replaces the tokens, and a button may be disabled, while either has the focus.
function restoreFocus() {
  if (!focused || (focused.element.isConnected && !focused.element.disabled)) return;
  const token = tokens()[focused.token];
  if (token) for (const other of tokens()) other.tabIndex = other === token ? 0 : -1;
  (token ?? root).focus({ preventScroll: true });
}

// ipywidgets keeps a click on a button, or on a slider's track, from moving the focus there.
function takeFocus(event) {
  const handle = event.target.closest(".widget-slider")?.querySelector(HANDLE);
  const control = event.target.closest("button, [contenteditable]") ?? handle;
  (control ?? (root.matches(":focus-within") ? null : root))?.focus({ preventScroll: true });
}

async function travel() {
  const pictures = [...root.querySelectorAll(".sv-travels")];
  travelling = pictures[0];
  await Promise.all(pictures.map(seqviz.travel));
  if (pictures[0]?.isConnected) travelling = null;
}

function pauseAndTravel(button) {
  find(".widget-play .fa-pause")?.closest("button").click(); // or the next step would redraw
  button.focus({ preventScroll: true });
  travel();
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
  takeFocus(event);
  if (button && !button.matches(".seqviz-fold")) bringIntoView();
  if (button?.matches(".seqviz-travel")) pauseAndTravel(button);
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
  root.tabIndex = -1;
  root.addEventListener("click", click, true);
  root.addEventListener("pointerup", takeFocus, true); // a drag ends in no click
  for (const name of ["pointerdown", "keydown", "change"]) {
    root.addEventListener(name, () => (travelling = null), true);
  }
  root.addEventListener("focusin", ({ target }) => {
    focused = { element: target, token: tokens().indexOf(target) };
  });
  root.addEventListener("focusout", (event) => event.relatedTarget && (focused = null));
  window.addEventListener("keydown", (window.seqvizKeys ??= keepKeys), true);
  const changes = { childList: true, subtree: true, attributeFilter: ["disabled"] };
  new MutationObserver(update).observe(root, changes);
  update();
}
