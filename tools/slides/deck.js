const PRINT = "?print-pdf&now";

Reveal.initialize({
  width: 1280,
  height: 720,
  margin: 0,
  center: false,
  hash: true,
  slideNumber: "c/t",
  transition: "none",
  controlsTutorial: false,
  scrollActivationWidth: null, // in that view, scrolling past a question would unfold its answer
  pdfSeparateFragments: false,
  pdfMaxPagesPerSlide: 1,
  totalTime: [...document.querySelectorAll("section")].reduce((sum, slide) => sum + +slide.dataset.timing, 0),
  keyboardCondition: (event) => !event.target.closest(".recorded-controls"),
  plugins: [RevealNotes],
});
Reveal.on("pdf-ready", () => location.search === PRINT && print());

addEventListener(
  "keydown",
  (event) => {
    // Only the print view has a page for each slide.
    if (event.key === "p" && (event.ctrlKey || event.metaKey) && !Reveal.isPrintView()) {
      event.preventDefault();
      location.search = PRINT;
    }
    // A control keeps the arrow keys, but not those of a presenter's remote.
    const control = event.target.closest(".recorded-controls *");
    const isSpare = event.key === " " && control?.matches("[type=range], [type=radio]");
    if (!control || !(isSpare || ["PageDown", "PageUp", "Escape"].includes(event.key))) return;
    event.preventDefault();
    event.stopPropagation();
    control.blur();
    if (event.key === "PageUp") Reveal.prev();
    else if (event.key !== "Escape") Reveal.next();
  },
  true,
);

// After a click on a box or a button, the keys go on with the slides.
addEventListener("pointerup", (event) => {
  if (event.target.closest(".recorded-controls") && !event.target.matches("[type=range], select")) {
    setTimeout(() => document.activeElement.blur());
  }
});
