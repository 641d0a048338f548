// The sentence browser. Labels are the task's: 0 is idiomatic. A percent of -1 is no prediction.

const SENTENCES_A_PAGE = 10;
const USAGES = ["idiomatic", "literal"];
const NO_FILTERS = { show: "all", language: "", expression: "", feature: "", query: "" };
const browserStates = new Map();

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
  const text = element("p");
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
  const facts = element("div", { className: "facts" }, about.join(" · "));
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

/** For each choice of "Show": its label, and which rows it keeps. */
function showChoices({ rows, system, rival }) {
  const isRight = (of, row) => labelOf(of.percent[row]) === rows.label[row];
  const choices = new Map([
    ["wrong", ["Wrong", (row) => !isRight(system, row)]],
    ["right", ["Right", (row) => isRight(system, row)]],
    ["all", ["All", () => true]],
  ]);
  for (const [gold, said] of [[0, 1], [1, 0], [0, 0], [1, 1]]) {
    const keeps = (row) => rows.label[row] === gold && labelOf(system.percent[row]) === said;
    choices.set(`${gold}${said}`, [`Gold ${USAGES[gold]}, called ${USAGES[said]}`, keeps]);
  }
  if (system.members?.length > 1) {
    const votes = (row) => system.members.map(([, p]) => p[row]).filter((p) => p >= 0).map(labelOf);
    choices.set("divided", ["Members disagree", (row) => new Set(votes(row)).size > 1]);
  }
  if (rival) {
    const differ = (row) => rival.percent[row] >= 0 && isRight(rival, row) !== isRight(system, row);
    choices.set("gains", ["Right, and the other wrong", (r) => differ(r) && isRight(system, r)]);
    choices.set("losses", ["Wrong, and the other right", (r) => differ(r) && isRight(rival, r)]);
  }
  return choices;
}

async function enhanceSentences(card, load) {
  const setup = JSON.parse(card.dataset.setup);
  if (!browserStates.has(setup.system)) {
    browserStates.set(setup.system, { ...NO_FILTERS, show: "wrong", rival: "", page: 0 });
  }
  const state = browserStates.get(setup.system);
  const [rows, system, rival] = await Promise.all(
    [setup.rows, setup.system, state.rival].map((query) => (query ? load(query) : null)),
  );
  const view = { rows, system, rival, state };
  const wrongness = (row) => (rows.label[row] ? system.percent[row] : 99 - system.percent[row]);
  const order = [...rows.id.keys()].filter((row) => system.percent[row] >= 0);
  order.sort((a, b) => wrongness(b) - wrongness(a));
  const [tools, list, pager] = ["tools", "list", "tools more"].map((className) =>
    element("div", { className }),
  );

  function drawList() {
    const choices = showChoices(view);
    const passing = order.filter(
      (row) =>
        (!state.language || rows.language[row] === state.language) &&
        (!state.expression || rows.expression[row] === state.expression) &&
        (!state.feature || rows[state.feature][row]) &&
        (!state.query ||
          hasWords(`${rows.id[row]} ${rows.mwe[row]} ${rows.target?.[row] ?? ""}`, state.query)),
    );
    const kept = passing.filter(choices.get(state.show)[1]);
    const start = state.page * SENTENCES_A_PAGE;
    const shown = kept.slice(start, start + SENTENCES_A_PAGE);
    list.replaceChildren(...shown.map((row) => sentenceCard(view, row)));
    if (view.rival) {
      const [gains, losses] = ["gains", "losses"].map((k) => passing.filter(choices.get(k)[1]).length);
      const tally = `This system alone is right on ${gains} rows, and the other alone on ${losses}.`;
      list.prepend(element("p", { className: "empty" }, tally));
    }
    const turn = (text, page, hidden) =>
      element("button", { hidden, onclick: () => set({ page }) }, text);
    pager.replaceChildren(
      kept.length ? `${start + 1} to ${start + shown.length} of ${kept.length}` : "No such sentence.",
      turn("Previous", state.page - 1, !start),
      turn("Next", state.page + 1, start + shown.length >= kept.length),
    );
  }

  function set(changes) {
    Object.assign(state, { page: 0 }, changes);
    drawList();
  }

  function drawTools() {
    const filter = (key, label, pairs) =>
      selector(label, [["", `Any ${key}`], ...pairs], state[key], (value) => set({ [key]: value }));
    const distinct = (keys, names) =>
      [...new Map(keys.map((key, row) => [key, names[row]]))]
        .filter(([key]) => key)
        .sort((a, b) => collator.compare(a[1], b[1]));
    const shows = [...showChoices(view)].map(([key, [label]]) => [key, label]);
    const context = element("input", { type: "checkbox", checked: Boolean(state.context) });
    context.onchange = () => set({ context: context.checked, page: state.page });
    tools.replaceChildren(
      selector("Show", shows, state.show, (show) => set({ show })),
      filter("language", "Language", distinct(rows.language, rows.language)),
      filter("expression", "Expression", distinct(rows.expression, rows.mwe)),
      filter("feature", "Feature", Object.entries(setup.features)),
      selector("Compare with", [["", "Compare with…"], ...setup.rivals], state.rival, compareWith),
      searchBox("Find", state.query, (query) => set({ query })),
      element("label", { hidden: !rows.target }, context, " Context"),
    );
  }

  async function compareWith(query) {
    view.rival = query ? await load(query) : null;
    card.drill({ ...state, rival: query, show: query ? "gains" : "wrong" });
  }

  card.drill = (filters) => {
    set({ ...NO_FILTERS, ...filters, page: 0 });
    drawTools();
  };
  if (!showChoices(view).has(state.show)) state.show = "wrong";
  drawTools();
  drawList();
  card.querySelector(".body").replaceChildren(tools, list, pager);
}
