// Finds the entries of Troubleshooting for a pasted error. Sphinx's search cannot: it wants every
// word of a traceback to match. The patterns are those of sv.explain, in error-table.js.
(() => {
  const LONGEST_QUERY = 300; // a server may refuse a long address, but it never sees a #fragment
  const LISTED = 5; // entries in sight; the rest are folded
  let table;

  function loadTable() {
    return (table ??= new Promise((resolve) => {
      const script = make("script", { src: "_static/error-table.js" });
      script.onload = () => resolve(seqvizErrors);
      document.head.append(script);
    }));
  }

  function make(tag, properties, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  }

  const plain = (text) => text.replace(/\x1b?\[[\d;]+m/g, "").replace(/\s+/g, " ").trim();
  const wordsOf = (text) => text.toLowerCase().match(/[a-z_]+/g) ?? [];
  const pairsOf = (words) => words.slice(1).map((word, at) => `${words[at]} ${word}`);
  const literal = (text) => text.replace(/[^\w ]/g, "\\$&");
  const withoutKind = (quote) => quote.replace(/^\w+: /, "");

  function holds(message, wording) {
    return new RegExp(plain(wording).split("...").map(literal).join(".{0,200}")).test(message);
  }

  // The entries that fit an error, likeliest first. A page has no values to tell them apart by, so
  // it goes by how much of a quoted message is there, and by the functions in the traceback.
  function fitting(entries, text) {
    const start = Math.max(text.search(/\w*(Error|Exception): /), 0);
    const message = text.slice(start);
    const pairs = new Set(pairsOf(wordsOf(message)));
    const names = [...new Set(text.match(/\w+(\.\w+)?/g))].flatMap((name) => [name, ...name.split(".")]);
    const scored = entries.map((entry) => {
      const shares = entry.quotes.map((quote) => {
        const quoted = pairsOf(wordsOf(withoutKind(quote)));
        const found = quoted.filter((pair) => pairs.has(pair)).length;
        return { whole: found > 2 && found === quoted.length, share: found / (quoted.length + 1) };
      });
      const isSaid = entry.says.some((wording) => holds(message, wording));
      const isQuoted = shares.some(({ whole }) => whole);
      const inside = new RegExp(`^(${entry.inside})$`);
      const isInside = entry.inside !== "" && names.some((name) => inside.test(name));
      const isElsewhere = entry.inside !== "" && !isInside && /Traceback/.test(text);
      const fits = isSaid || isQuoted || (isInside && entry.says.length === 0);
      const share = Math.max(0, ...shares.map(({ share }) => share));
      return { entry, fits, score: share + 0.3 * isInside - 0.3 * isElsewhere };
    });
    return scored.filter(({ fits }) => fits).sort((a, b) => b.score - a.score).map(({ entry }) => entry);
  }

  // The entries that have every word of a short query, those with it in their heading first.
  function mentioning(entries, text) {
    const words = wordsOf(text);
    const has = (...texts) => words.every((word) => texts.join(" ").toLowerCase().includes(word));
    if (!words.length) return [];
    const found = entries.filter((e) => has(e.code, e.title, e.cause, e.fix, ...e.quotes));
    return found.sort((a, b) => has(b.code, b.title) - has(a.code, a.title));
  }

  function listOf(entries) {
    const link = ({ code, title }) => make("a", { href: `troubleshooting.html#${code}` }, title);
    return make("ul", {}, ...entries.map((entry) => make("li", {}, link(entry), entry.cause)));
  }

  function folded(summary, entries) {
    return make("details", {}, make("summary", {}, summary), listOf(entries));
  }

  function results(entries, text, saysIfNone) {
    const errors = fitting(entries, text);
    if (errors.length) {
      // Many messages also come from code that has nothing to do with sequences.
      const causes = errors.length > 1 ? `these ${errors.length} causes` : "this cause";
      const advice = "Just after the error, sv.explain() checks against your own values.";
      const heading = make("p", {}, `With a batch of sequences, this message can have ${causes}. ${advice}`);
      const rest = errors.slice(LISTED);
      return [heading, listOf(errors.slice(0, LISTED)), rest.length ? folded(`${rest.length} more`, rest) : ""];
    }
    const mentions = mentioning(entries, text);
    if (mentions.length > LISTED) return [folded(`${mentions.length} entries of Troubleshooting`, mentions)];
    if (mentions.length) return [make("p", {}, "In Troubleshooting:"), listOf(mentions)];
    const none = "No entry fits. These are only errors of padding, packing and masking.";
    return text && saysIfNone ? [make("p", {}, none)] : [];
  }

  const box = document.getElementById("pasted-error");
  if (box) {
    const answer = async () => {
      const entries = await loadTable();
      document.getElementById("error-matches").replaceChildren(...results(entries, plain(box.value), true));
    };
    const takeFromAddress = () => {
      const error = new URLSearchParams(location.hash.slice(1)).get("error");
      if (error === null) return;
      box.value = error;
      box.parentElement.scrollIntoView({ block: "center" });
      answer();
    };
    box.addEventListener("input", answer);
    addEventListener("hashchange", takeFromAddress);
    takeFromAddress();
  }

  const query = new URLSearchParams(location.search).get("q");
  const sphinxResults = document.getElementById("search-results");
  if (query && sphinxResults) {
    loadTable().then((entries) => {
      sphinxResults.before(make("div", { id: "error-matches" }, ...results(entries, plain(query), false)));
    });
  }

  document.querySelector(".sidebar-search-container").addEventListener("submit", (event) => {
    const error = event.target.elements.q.value;
    if (error.length <= LONGEST_QUERY) return;
    event.preventDefault();
    document.getElementById("__navigation").checked = false; // on a phone it covers the page
    location.href = `troubleshooting.html#${new URLSearchParams({ error })}`;
  });
})();
