// A frame does not take the height of its page by itself.
for (const frame of document.querySelectorAll("iframe.packing")) {
  const fit = () => {
    const page = frame.contentDocument.documentElement;
    frame.style.height = `${Math.ceil(page.getBoundingClientRect().height)}px`;
  };
  const follow = () => new ResizeObserver(fit).observe(frame.contentDocument.documentElement);
  frame.addEventListener("load", follow);
  if (frame.contentDocument.documentElement) follow(); // it may have loaded already
}
