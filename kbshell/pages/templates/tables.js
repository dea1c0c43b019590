// Makes each table of rules searchable and sortable. Without scripts, the page shows them all.
for (const table of document.querySelectorAll("table.rules")) {
  const body = table.tBodies[0];
  const rows = [...body.rows];
  const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").replace(/\s+/g, " ").toLowerCase();
  const texts = rows.map((row) => fold(row.textContent));

  const search = document.querySelector("#search").content.firstElementChild.cloneNode(true);
  const [input, count] = search.children;
  table.before(search);
  input.addEventListener("input", () => {
    const phrases = fold(input.value).match(/"[^"]+"?|[^\s"]+/g)?.map((each) => each.replaceAll('"', "")) ?? [];
    rows.forEach((row, at) => (row.hidden = !phrases.every((phrase) => texts[at].includes(phrase))));
    count.textContent = phrases.length ? `${rows.filter((row) => !row.hidden).length} of ${rows.length}` : "";
  });

  // A link to a rule must find it, whatever was searched for.
  addEventListener("hashchange", () => {
    const target = table.querySelector("tr:target[hidden]");
    if (!target) return;
    input.value = "";
    input.dispatchEvent(new Event("input"));
    target.scrollIntoView();
  });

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

addEventListener("beforeprint", () => document.querySelectorAll(".case").forEach((each) => (each.open = true)));
