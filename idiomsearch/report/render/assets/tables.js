"use strict";
// Sorting, filtering and shortening of tables. What the reader chose outlives a refresh.

const FIRST_ROWS = 12;
const tableStates = new Map();

/** Strings among the children become text nodes, so data is never read as HTML. */
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function selector(label, options, chosen, onChange) {
  const select = element("select", { ariaLabel: label });
  select.append(...options.map(([value, text]) => new Option(text, value)));
  select.value = chosen;
  select.addEventListener("change", () => onChange(select.value));
  return select;
}

function searchBox(label, value, onChange) {
  const input = element("input", { type: "search", placeholder: label, ariaLabel: label, value });
  input.addEventListener("input", () => onChange(input.value));
  return input;
}

function hasWords(text, query) {
  const lower = text.toLowerCase();
  return query.toLowerCase().split(/\s+/).every((word) => lower.includes(word));
}

const collator = new Intl.Collator("en", { numeric: true });

function compareCells(a, b, sign) {
  const missing = a.classList.contains("none") - b.classList.contains("none");
  if (missing) return missing; // last, in either direction
  if ("v" in a.dataset && "v" in b.dataset) return sign * (a.dataset.v - b.dataset.v);
  return sign * collator.compare(a.textContent, b.textContent);
}

function enhanceTable(card, scope) {
  const table = card.querySelector("table");
  if (!table) return;
  const key = `${scope} ${card.id}`;
  if (!tableStates.has(key)) tableStates.set(key, { query: "", status: "", all: false });
  const state = tableStates.get(key);
  const headers = [...table.tHead.rows[0].cells];
  const rows = [...table.tBodies[0].rows];
  const statusColumn = headers.findIndex((header) => header.textContent === "Status");
  const isLong = rows.length > FIRST_ROWS + 3;

  card.redraw = () => {
    const column = headers.findIndex((header) => header.textContent === state.column);
    headers.forEach((header, place) => {
      header.ariaSort = place === column ? (state.sign > 0 ? "ascending" : "descending") : null;
    });
    const kept = rows.filter(
      (row) =>
        (!state.status || row.cells[statusColumn].textContent === state.status) &&
        (!state.query || hasWords([...row.cells].map((c) => c.textContent).join(" "), state.query)),
    );
    if (column >= 0) kept.sort((a, b) => compareCells(a.cells[column], b.cells[column], state.sign));
    const shown = state.all || !isLong ? kept : kept.slice(0, FIRST_ROWS);
    table.tBodies[0].replaceChildren(...shown);
    const count = card.querySelector(".count");
    if (count) count.textContent = `${shown.length} of ${rows.length} rows`;
    more.hidden = !isLong || kept.length <= FIRST_ROWS;
    more.textContent = state.all ? "Show fewer" : `Show all ${kept.length}`;
  };
  const set = (changes) => {
    Object.assign(state, changes);
    card.redraw();
  };

  const more = element("button", { className: "more", onclick: () => set({ all: !state.all }) });
  table.after(more);
  for (const header of headers) {
    header.onclick = () => {
      const first = header.classList.contains("right") ? -1 : 1;
      const column = header.textContent;
      set({ column, sign: state.column === column ? -state.sign : first });
    };
  }
  // The tools are made once, so that a refresh doesn't take the cursor out of them.
  if (!card.querySelector(".tools") && (isLong || (card.matches(".wide") && statusColumn >= 0))) {
    const tools = element("div", { className: "tools" });
    tools.append(searchBox("Filter", state.query, (query) => set({ query })));
    if (statusColumn >= 0) {
      const collapsed = card.id === "table-configurations" ? "unstable" : "collapsed";
      const statuses = ["complete", "running", "interrupted", "pruned", collapsed, "failed"];
      const options = [["", "Any status"], ...statuses.map((status) => [status, status])];
      tools.append(selector("Status", options, state.status, (status) => set({ status })));
    }
    tools.append(element("span", { className: "count" }));
    card.querySelector(".body").before(tools);
  }
  card.redraw();
}
