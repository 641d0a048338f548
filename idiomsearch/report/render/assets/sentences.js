// The sentence browser. Labels are the task's: 0 is idiomatic. A percent of -1 is no prediction.

const SENTENCES_A_PAGE = 10;
const ROWS_IN_LATEX = 200;
const USAGES = ["idiomatic", "literal"];
const NO_FILTERS = { show: "all", language: "", expression: "", feature: "", find: "", page: "1" };
const sentenceChoices = choices("sentences", { ...NO_FILTERS, show: "wrong", rival: "", context: "" });

const labelOf = (percent) => (percent >= 50 ? 0 : 1);

/** Spans count code points, and a JavaScript string counts UTF-16 units. */
function highlighted(text, spans) {
  const characters = Array.from(text);
  const pieces = [];
  let done = 0;
  for (const [from, end] of [...spans].sort((a, b) => a[0] - b[0])) {
    const start = Math.max(from, done);
    if (end <= start) continue;
    pieces.push(characters.slice(done, start).join(""));
    pieces.push(element("mark", {}, characters.slice(start, end).join("")));
    done = end;
  }
  return [...pieces, characters.slice(done).join("")];
}

function verdict(name, percent, gold, inWords) {
  const label = labelOf(percent);
  const className = `tag ${label === gold ? "right" : "wrong"}`;
  const title = `${USAGES[label]}, which is ${label === gold ? "right" : "wrong"}`;
  const said = inWords ? `${USAGES[label]} (${percent}% idiomatic)` : `${percent}%`;
  const text = `${label === gold ? "✓" : "✗"} ${name} ${said}`;
  return element("span", { className, title }, text);
}

function sentenceCard({ rows, system, rival, state }, row) {
  const gold = rows.label[row];
  const text = element("p", { dir: "auto" });
  if (rows.target) {
    const context = (side) => element("span", { className: "context" }, ` ${rows[side][row]} `);
    text.append(...highlighted(rows.target[row], rows.spans[row]));
    if (state.context) {
      text.prepend(context("previous"));
      text.append(context("next"));
    }
  } else {
    text.append(element("mark", {}, rows.mwe[row]));
    text.append(element("span", { className: "context" }, " (the sentence is left out)"));
  }
  const about = [`ID ${rows.id[row]}`, rows.language[row], rows.mwe[row]].filter(Boolean);
  const facts = element("div", { className: "facts" }, about.map((part) => `\u2068${part}\u2069`).join(" · "));
  facts.append(element("span", { className: "tag" }, `gold: ${USAGES[gold]}`));
  facts.append(verdict(`${system.rules?.[row] ?? "predicted"}:`, system.percent[row], gold, true));
  if (rival && rival.percent[row] >= 0) {
    facts.append(verdict("the other:", rival.percent[row], gold, true));
  }
  const votes = (system.members ?? [])
    .filter(([, percent]) => percent[row] >= 0)
    .map(([name, percent]) => verdict(name, percent[row], gold, false));
  if (votes.length) facts.append(element("span", { className: "votes" }, "Members", ...votes));
  return element("div", { className: "sentence" }, text, facts);
}

function sentencesAsCsv(rows, system, kept) {
  const votes = [["System", system.percent], ...(system.members ?? [])];
  const header = ["ID", "Language", "Expression", "Sentence", "Gold", "Predicted"];
  const cells = (row) => [
    ...[rows.id, rows.language, rows.mwe, rows.target ?? []].map((column) => column[row]),
    ...[rows.label[row], labelOf(system.percent[row])].map((label) => USAGES[label]),
    ...votes.map(([, percent]) => (percent[row] >= 0 ? percent[row] : null)),
  ];
  return toCsv([[...header, ...votes.map(([name]) => `${name}, % idiomatic`)], ...kept.map(cells)]);
}

/** For each choice of "Show": its label, and which rows it keeps. */
function showChoices({ rows, system, rival }) {
  const isRight = (of, row) => labelOf(of.percent[row]) === rows.label[row];
  const shows = new Map([
    ["wrong", ["Wrong", (row) => !isRight(system, row)]],
    ["right", ["Right", (row) => isRight(system, row)]],
    ["all", ["All", () => true]],
  ]);
  for (const [gold, said] of [[0, 1], [1, 0], [0, 0], [1, 1]]) {
    const keeps = (row) => rows.label[row] === gold && labelOf(system.percent[row]) === said;
    shows.set(`${gold}${said}`, [`Gold ${USAGES[gold]}, called ${USAGES[said]}`, keeps]);
  }
  if (system.members?.length > 1) {
    const votes = (row) => system.members.map(([, p]) => p[row]).filter((p) => p >= 0).map(labelOf);
    shows.set("divided", ["Members disagree", (row) => new Set(votes(row)).size > 1]);
  }
  if (rival) {
    const differ = (row) => rival.percent[row] >= 0 && isRight(rival, row) !== isRight(system, row);
    shows.set("gains", ["Right, and the other wrong", (r) => differ(r) && isRight(system, r)]);
    shows.set("losses", ["Wrong, and the other right", (r) => differ(r) && isRight(rival, r)]);
  }
  return shows;
}

/** In words: how often just one of the two systems is right, among these rows. */
function tally({ rival, shows }, rows) {
  const shared = rows.filter((row) => rival.percent[row] >= 0);
  if (!shared.length) return "The other system has no predictions for these rows, so there is nothing to compare.";
  const [gains, losses] = ["gains", "losses"].map((key) => shared.filter(shows.get(key)[1]).length);
  const part = `The other system predicted only ${shared.length} of these ${rows.length} rows. `;
  const counts = `This system alone is right on ${gains} ${gains === 1 ? "row" : "rows"}, and the other alone on ${losses}.`;
  return (shared.length < rows.length ? part : "") + counts;
}

async function enhanceSentences(card, load) {
  const setup = JSON.parse(card.dataset.setup);
  const loadRival = (name) => {
    const query = setup.rivals.find(([other]) => other === name)?.[2];
    return query ? load(query).catch(() => null) : null;
  };
  const first = sentenceChoices.read().rival;
  const [rows, system, rival] = await Promise.all([load(setup.rows), load(setup.system), loadRival(first)]);
  const rivals = new Map([[first, rival]]);
  let kept = [];
  const content = (format) =>
    format === "csv" ? sentencesAsCsv(rows, system, kept) : fileOf(card, format, { rows: kept.slice(0, ROWS_IN_LATEX).join(" ") });

  const set = (changes) => {
    sentenceChoices.write({ page: 1, ...changes });
    card.redraw();
  };
  const filter = (key, label, pairs) =>
    selector(label, [["", `Any ${key}`], ...pairs], (value) => set({ [key]: value }));
  const distinct = (keys, names) =>
    [...new Map(keys.map((key, row) => [key, names[row]]))]
      .filter(([key]) => key)
      .sort((a, b) => collator.compare(a[1], b[1]));
  const controls = {
    show: selector("Show", [], (show) => set({ show })),
    language: filter("language", "Language", distinct(rows.language, rows.language)),
    expression: filter("expression", "Expression", distinct(rows.expression, rows.mwe)),
    feature: filter("feature", "Feature", Object.entries(setup.features)),
    rival: selector("Compare with", [["", "Compare with…"], ...setup.rivals], async (rival) => {
      rivals.set(rival, await loadRival(rival));
      set({ rival, show: rival ? "gains" : "wrong" });
    }),
    find: searchBox("Find", "Find words or an ID", (find) => set({ find })),
  };
  const context = element("input", { type: "checkbox", ariaLabel: "Context" });
  context.onchange = () => set({ context: context.checked ? "yes" : "", page: sentenceChoices.read().page });
  const [list, count] = [element("div", { className: "list" }), element("span")];
  const [previous, next] = ["Previous", "Next"].map((text) => element("button", {}, text));
  card.querySelector(".body").replaceChildren(
    element(
      "div",
      { className: "tools" },
      ...Object.values(controls),
      element("label", { hidden: !rows.target }, context, " Context"),
    ),
    list,
    element("div", { className: "tools more" }, count, previous, next),
    fileTools(card, held ? ["csv"] : ["tex", "csv"], content),
  );

  card.drill = (filters) => set({ ...NO_FILTERS, ...filters });
  card.redraw = () => {
    const state = sentenceChoices.read();
    const view = { rows, system, rival: rivals.get(state.rival), state };
    view.shows = showChoices(view);
    if (!view.shows.has(state.show)) state.show = "wrong";
    controls.show.replaceChildren(...[...view.shows].map(([key, [text]]) => new Option(text, key)));
    for (const [key, control] of Object.entries(controls)) {
      if (control.value !== state[key]) control.value = state[key];
      if (control.selectedIndex < 0) control.value = ""; // not offered for these rows
    }
    context.checked = Boolean(state.context);
    const [language, expression, feature] = ["language", "expression", "feature"].map(
      (key) => controls[key].value,
    );
    const passing = system.order.filter(
      (row) =>
        (!language || rows.language[row] === language) &&
        (!expression || rows.expression[row] === expression) &&
        (!feature || rows[feature][row]) &&
        (!state.find || hasWords(`${rows.id[row]} ${rows.mwe[row]} ${rows.target?.[row] ?? ""}`, state.find)),
    );
    kept = passing.filter(view.shows.get(state.show)[1]);
    const pages = Math.ceil(kept.length / SENTENCES_A_PAGE);
    const page = Math.max(1, Math.min(parseInt(state.page) || 1, pages));
    const start = (page - 1) * SENTENCES_A_PAGE;
    const shown = kept.slice(start, start + SENTENCES_A_PAGE);
    list.replaceChildren(...shown.map((row) => sentenceCard(view, row)));
    if (state.rival && passing.length) {
      const missing = `There is no comparison, as "${state.rival}" is not among the other systems here.`;
      list.prepend(element("p", { className: "empty" }, view.rival ? tally(view, passing) : missing));
    }
    count.textContent = kept.length ? `${start + 1} to ${start + shown.length} of ${kept.length}` : "No such sentence.";
    Object.assign(previous, { hidden: page <= 1, onclick: () => set({ page: page - 1 }) });
    Object.assign(next, { hidden: page >= pages, onclick: () => set({ page: page + 1 }) });
  };
}
