// Plays recorded widgets. <div class="recorded" data-recording="NAME"> holds a still, which stays
// until the recording has loaded. A frame is a script in frames/, which calls seqvizFrame.
(() => {
  const NARROW = 560; // pixels of width below which the explorer's panels are stacked
  const MOST_LETTERS = 44; // of choices that stand side by side; more go into a menu
  const files = new Map(), arrivals = new Map();
  let groups = 0;

  globalThis.seqvizFrame = (name, packed) => arrivals.get(name)?.(packed);

  function fetchFile(name) {
    if (!files.has(name)) {
      const script = make("script", { src: `frames/${name}.js` });
      const file = new Promise((resolve, reject) => {
        arrivals.set(name, resolve);
        script.onload = script.onerror = () => reject(new Error(`${name} did not load`));
      });
      file.catch(() => files.delete(name)).finally(() => script.remove()); // the next move retries
      files.set(name, file);
      document.head.append(script);
    }
    return files.get(name);
  }

  async function load(name) {
    const bytes = Uint8Array.from(atob(await fetchFile(name)), (letter) => letter.charCodeAt(0));
    return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
  }

  function make(tag, properties = {}, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  }

  // Each kind of control gives its element, and ways to read and to set its position.
  function slider({ name, labels }) {
    const input = make("input", { type: "range", min: 0, max: labels.length - 1, ariaLabel: name });
    const readout = make("span", { className: "readout" });
    readout.style.minWidth = `${Math.max(...labels.map((label) => label.length))}ch`;
    return {
      element: make("label", {}, name, input, readout),
      get: () => +input.value,
      set(position) {
        input.value = position;
        input.setAttribute("aria-valuetext", (readout.textContent = labels[position]));
      },
    };
  }

  function checkbox({ name }) {
    const input = make("input", { type: "checkbox" });
    return {
      element: make("label", {}, input, name),
      get: () => +input.checked,
      set: (position) => (input.checked = position === 1),
    };
  }

  function menu({ name, labels }) {
    const options = labels.map((label) => make("option", {}, label));
    const select = make("select", { ariaLabel: name }, ...options);
    return {
      element: make("label", {}, name, select),
      get: () => select.selectedIndex,
      set: (position) => (select.selectedIndex = position),
    };
  }

  function buttons({ name, labels }) {
    const group = `recorded-${groups++}`;
    const inputs = labels.map(() => make("input", { type: "radio", name: group }));
    const options = labels.map((label, at) => make("label", {}, inputs[at], label));
    return {
      element: make("div", { role: "radiogroup", ariaLabel: name }, make("span", {}, name), ...options),
      get: () => inputs.findIndex((input) => input.checked),
      set: (position) => (inputs[position].checked = true),
    };
  }

  function room(_, root) {
    return { element: make("span", { hidden: true }), get: () => +(root.clientWidth < NARROW), set() {} };
  }

  function choice(control) {
    const isShort = control.labels.length <= 4 && control.labels.join("").length <= MOST_LETTERS;
    return isShort ? buttons(control) : menu(control);
  }

  const KINDS = { slider, checkbox, choice, room };

  function leaveSizeToPage(picture) {
    picture.style.cssText = `--width: ${picture.getAttribute("width")}px`;
  }

  async function picturesOf(frame) {
    const holder = make("div", { innerHTML: frame.picture });
    await Promise.all([...holder.querySelectorAll("img")].map((image) => image.decode()));
    holder.querySelectorAll(":scope > :is(svg, img)").forEach(leaveSizeToPage);
    return [...holder.children];
  }

  async function play(root) {
    const recording = await load(root.dataset.recording);
    const controls = recording.controls.map((control) => KINDS[control.kind](control, root));
    const travel = make("button", { className: "travel", hidden: true }, "Move the tokens");
    const panel = make("div", { className: "recorded-controls" }, ...controls.map((c) => c.element), travel);
    const picture = make("div", { className: "picture" });
    const text = make("div", { className: "printed", role: "status" });
    const listing = make("div");
    const code = make("details", { className: "listing" }, make("summary", {}, "Code"), listing);
    const setting = () => controls.map((control) => control.get());
    const moveTo = (positions) => controls.forEach((control, at) => control.set(positions[at]));
    let wanted;

    async function show() {
      const entry = (wanted = recording.settings[setting()]);
      moveTo(entry.held ?? setting());
      root.ariaBusy = "true";
      const frame = await load(entry.frame).catch(() => ({
        picture: '<pre role="alert">This frame did not load. Move a control to try again.</pre>',
      }));
      const pictures = await picturesOf(frame);
      if (entry !== wanted) return; // a later move has overtaken this one
      picture.replaceChildren(...pictures);
      text.innerHTML = frame.text ?? "";
      listing.innerHTML = frame.code ?? "";
      code.hidden = !frame.code;
      travel.hidden = !picture.querySelector(".sv-travels");
      controls.forEach(({ element }, at) => (element.inert = !!entry.hidden?.includes(at)));
      root.dataset.setting = setting();
      root.ariaBusy = "false";
    }

    // The frames that are one move away, so that the next move need not wait for the network.
    function loadNeighbours() {
      const now = setting();
      recording.controls.forEach(({ kind, labels }, at) => {
        const reach = { slider: 2, room: 0 }[kind] ?? labels.length;
        labels.forEach((_, position) => {
          if (Math.abs(position - now[at]) > reach) return;
          fetchFile(recording.settings[now.with(at, position)].frame);
        });
      });
    }

    panel.addEventListener("input", () => show().then(loadNeighbours));
    panel.addEventListener("pointerenter", loadNeighbours);
    panel.addEventListener("focusin", loadNeighbours);
    travel.onclick = () => picture.querySelectorAll(".sv-travels").forEach(seqviz.travel);
    moveTo(recording.start);
    await show();
    let note = "These frames are recorded: the real code ran at every setting offered here. ";
    if (recording.has_text_box) note += "A few choices stand in for a text box. ";
    root.querySelector(".widget-note").firstChild.replaceWith(note);
    root.querySelector(".still").replaceWith(panel, make("div", { className: "stage" }, picture, text), code);
    new ResizeObserver(() => `${setting()}` === root.dataset.setting || show()).observe(root);
  }

  // A recording loads when its widget is about to be seen.
  const nearby = new IntersectionObserver(
    (entries) => {
      for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
        nearby.unobserve(target);
        play(target).catch((error) => console.warn("The widget stays a still:", error));
      }
    },
    { rootMargin: "600px" },
  );
  document.querySelectorAll(".picture > [width]").forEach(leaveSizeToPage);
  document.querySelectorAll(".recorded[data-recording]").forEach((root) => nearby.observe(root));
})();
