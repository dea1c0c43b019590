// Makes each table of rules searchable and sortable. Without scripts, the page shows them all.
for (const table of document.querySelectorAll("table.rules")) {
  const body = table.tBodies[0];
  const rows = [...body.rows];
  const fold = (text) =>
    text.normalize("NFKD").replace(/\p{M}/gu, "").replace(/[“”„‟«»]/g, '"').replace(/[‘’‚‛]/g, "'").replace(/\s+/g, " ").toLowerCase();
  const texts = rows.map((row) => {
    const copy = row.cloneNode(true);
    copy.querySelector(".place")?.remove(); // every rule would match the name of its file
    return fold(copy.textContent);
  });

  const search = document.querySelector("#search").content.firstElementChild.cloneNode(true);
  const [input, count] = search.children;
  table.before(search);
  input.addEventListener("input", () => {
    const phrases = fold(input.value).match(/"[^"]+"?|[^\s"]+/g)?.map((each) => each.replaceAll('"', "")) ?? [];
    const found = texts.map((text) => phrases.every((phrase) => text.includes(phrase)));
    rows.forEach((row, at) => row.classList.toggle("unfound", !found[at]));
    count.textContent = phrases.length ? `${found.filter(Boolean).length} of ${rows.length}` : "";
  });

  // A link to a rule must find it, whatever was searched for.
  const reveal = (hash) => {
    const target = rows.find((row) => `#${row.id}` === hash && row.matches(".unfound"));
    if (!target) return;
    input.value = "";
    input.dispatchEvent(new Event("input"));
    target.scrollIntoView();
  };
  addEventListener("click", (event) => reveal(event.target.closest("a")?.hash));
  addEventListener("hashchange", () => reveal(location.hash));

  const headers = [...table.tHead.rows[0].cells];
  headers.forEach((header, column) => {
    const button = document.createElement("button");
    button.append(...header.childNodes);
    header.append(button);
    button.addEventListener("click", () => {
      const numeric = header.classList.contains("figure");
      const sign = header.ariaSort ? (header.ariaSort === "ascending" ? -1 : 1) : numeric && column ? -1 : 1;
      headers.forEach((each) => (each.ariaSort = null));
      header.ariaSort = sign > 0 ? "ascending" : "descending";
      const words = new Intl.Collator(undefined, { numeric: true }).compare;
      // A missing figure comes last either way.
      const figures = (a, b) => sign * (isNaN(a) - isNaN(b)) || a - b || 0;
      const keyed = rows.map((row) => [numeric ? +row.cells[column].dataset.key : row.cells[column].textContent, row]);
      keyed.sort(([a], [b]) => sign * (numeric ? figures : words)(a, b));
      body.replaceChildren();
      for (const [, row] of keyed) body.append(row);
    });
  });
}

// A network that is larger than its frame is scrolled to its rightmost box, which is a goal.
for (const frame of document.querySelectorAll(".network")) {
  const showGoal = () => {
    const boxes = [...frame.querySelectorAll("g")].map((box) => box.getBoundingClientRect());
    const goal = boxes.reduce((best, box) => (box.right > best.right + 1 ? box : best));
    const view = frame.getBoundingClientRect();
    frame.scrollLeft = 0;
    frame.scrollTop += (goal.top + goal.bottom - view.top - view.bottom) / 2;
  };
  showGoal();
  frame.previousElementSibling.addEventListener("change", showGoal);
}

// Paper cannot be unfolded.
let folded = [];
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("details:not([open])")];
  folded.forEach((each) => (each.open = true));
});
addEventListener("afterprint", () => folded.forEach((each) => (each.open = false)));
