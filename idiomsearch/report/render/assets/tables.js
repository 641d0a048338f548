// Sorting, filtering, shortening and fitting of tables.

const FIRST_ROWS = 12;
const AS_SHOWN = new Map([["true", "yes"], ["false", "no"]]);

function compareCells(a, b, sign) {
  const missing = a.classList.contains("none") - b.classList.contains("none");
  if (missing) return missing; // last, in either direction
  if ("v" in a.dataset && "v" in b.dataset) return sign * (a.dataset.v - b.dataset.v);
  return sign * collator.compare(a.textContent, b.textContent);
}

/** Whether a cell is just this value. A number may be written any way: 2e-5 is 2e-05. */
function cellIs(cell, value) {
  const shown = (cell.firstChild?.textContent ?? "").trim().toLowerCase();
  if (shown === value || shown === AS_SHOWN.get(value)) return true;
  return "v" in cell.dataset && [shown, cell.dataset.v].some((text) => Number(text) === Number(value));
}

/** A row must hold each word. `head=span` asks for one value in a column, `"span"` in any. */
function rowFilter(query, columns) {
  const plain = (name) => name.toLowerCase().replace(/[\s_:,]/g, "");
  const terms = [...query.toLowerCase().matchAll(/(?:([^\s="]+)=)?(?:"([^"]*)"?|(\S+))/g)];
  const tests = terms.map(([term, name, quoted, word]) => {
    const column = name ? columns.map(plain).indexOf(plain(name)) : -1;
    if (column >= 0) return (cells) => cellIs(cells[column], quoted ?? word);
    if (quoted && !name) return (cells) => cells.some((cell) => cellIs(cell, quoted));
    return (cells) => cells.some((cell) => cell.textContent.toLowerCase().includes(term));
  });
  return (row) => tests.every((test) => test([...row.cells]));
}

function enhanceTable(card) {
  const table = card.querySelector("table");
  if (!table) return;
  const name = card.id.replace("table-", "");
  const chosen = choices(name, { sort: "", filter: "", status: "", rows: "first" });
  const set = (changes) => {
    chosen.write(changes);
    card.redraw();
    fitTables();
  };
  const headers = [...table.tHead.rows[0].cells];
  const columns = headers.map((header) => header.textContent);
  const rows = [...table.tBodies[0].rows];
  const statusColumn = columns.indexOf("Status");
  const isLong = rows.length > FIRST_ROWS + 3;

  const filter = searchBox("Filter", "Filter: word, or column=value", (filter) => set({ filter }));
  filter.title = 'Words match any part of a row. For one exact value, write column=value or "value".';
  const collapsed = name === "configurations" ? "unstable" : "collapsed";
  const statuses = ["complete", "running", "interrupted", "pruned", collapsed, "failed"];
  const options = [["", "Any status"], ...statuses.map((status) => [status, status])];
  const status = selector("Status", options, (status) => set({ status }));
  const count = element("span", { className: "count" });
  const more = element("button", { className: "more" });
  if (isLong || (card.matches(".wide") && statusColumn >= 0) || chosen.read().filter) {
    const tools = [filter, ...(statusColumn >= 0 ? [status] : []), count];
    card.querySelector(".body").before(element("div", { className: "tools" }, ...tools));
  }
  card.append(more);
  card.append(fileTools(card, ["tex", "md", "csv"]));

  more.onclick = () => set({ rows: chosen.read().rows === "all" ? "first" : "all" });
  headers.forEach((header, place) => {
    const [up, down] = [columns[place], `-${columns[place]}`];
    const [first, second] = header.classList.contains("right") ? [down, up] : [up, down];
    header.onclick = () => set({ sort: chosen.read().sort === first ? second : first });
  });
  card.redraw = () => {
    const state = chosen.read();
    const sign = state.sort.startsWith("-") ? -1 : 1;
    const column = state.sort ? columns.indexOf(state.sort.replace(/^-/, "")) : -1;
    headers.forEach((header, place) => {
      header.ariaSort = place === column ? (sign > 0 ? "ascending" : "descending") : null;
    });
    const kept = rows
      .filter((row) => !state.status || row.cells[statusColumn]?.textContent === state.status)
      .filter(rowFilter(state.filter, columns));
    if (column >= 0) kept.sort((a, b) => compareCells(a.cells[column], b.cells[column], sign));
    const shown = state.rows === "all" || !isLong ? kept : kept.slice(0, FIRST_ROWS);
    table.tBodies[0].replaceChildren(...shown);
    if (filter.value !== state.filter) filter.value = state.filter;
    status.value = state.status;
    count.textContent = `${shown.length} of ${rows.length} rows`;
    more.hidden = !isLong || kept.length <= FIRST_ROWS;
    more.textContent = state.rows === "all" ? "Show fewer" : `Show all ${kept.length}`;
  };
}

/** A table too wide for its card gets the page's width, then less space, then rows of two lines. */
function fitTables() {
  for (const card of document.querySelectorAll(".card:has(table)")) {
    const body = card.querySelector(".body");
    card.classList.remove("widened", "tight", "folded");
    for (const step of innerWidth > 950 ? ["widened", "tight", "folded"] : []) {
      if (body.scrollWidth > body.clientWidth) card.classList.add(step);
    }
  }
}
