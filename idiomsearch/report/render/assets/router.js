// Shows the view that the address names, and keeps it fresh.

const REFRESH_MILLISECONDS = 3000;
const OPEN_LIST = CSS.supports("selector(:open)") ? "select:open" : "select:hover";
const main = document.querySelector("main");
const experimentPicker = document.getElementById("experiment");
const chosenEnsembles = new Map();
let shownHtml = null;
let updates = 0;
/** Where to put the reader once the view of a new address is there. Null after that. */
let arrival = history.state ?? {};

async function enhance(block) {
  for (const link of held ? block.querySelectorAll("a[href^='#']") : []) {
    if (!heldView(new URLSearchParams(link.getAttribute("href").slice(1)))) {
      link.removeAttribute("href");
    }
  }
  for (const plot of block.querySelectorAll("svg[data-left]")) {
    for (const key of ["left", "height"]) plot.style.setProperty(`--${key}`, `${plot.dataset[key]}px`);
  }
  enhanceTable(block);
  if (block.querySelector(".plot")) block.append(fileTools(block, ["pdf"]));
  if (block.dataset.setup) {
    await enhanceSentences(block, loadData).catch((error) => {
      block.source = null; // so the next refresh tries again
      block.querySelector(".body").replaceChildren(element("p", {}, error.message));
    });
  }
}

/** The view's blocks. A refresh keeps those that are unchanged, and any with a list dropped down. */
function blocksOf(html) {
  const old = new Map(arrival ? [] : blocksShown().map((block) => [block.id, block]));
  const fresh = [...element("template", { innerHTML: html }).content.children];
  return Promise.all(
    fresh.map(async (block) => {
      const [source, kept] = [block.outerHTML, old.get(block.id)];
      if (kept?.source === source || (!held && kept?.querySelector(OPEN_LIST))) {
        return Object.assign(kept, { isFresh: kept.source === source });
      }
      await enhance(Object.assign(document.adoptNode(block), { source }));
      return Object.assign(block, { isFresh: Boolean(block.source) });
    }),
  );
}

function show(blocks, route) {
  const place = arrival ?? currentPlace();
  arrival = null;
  for (const block of blocksShown()) if (!blocks.includes(block)) block.remove();
  blocks.forEach((block, number) => {
    if (!block.isConnected) block.redraw?.();
    if (main.children[number] !== block) main.insertBefore(block, main.children[number] ?? null);
  });
  for (const meaning of document.querySelectorAll("footer p")) {
    meaning.hidden = !main.querySelector(`.badge.${meaning.dataset.basis}`);
  }
  fitTables();
  main.dataset.route = route;
  returnTo(place);
}

async function update() {
  const [route, number] = [currentRoute(), ++updates];
  let problem = "";
  try {
    const html = await loadView(route);
    if (arrival || html !== shownHtml) {
      const blocks = await blocksOf(html);
      if (number !== updates) return;
      shownHtml = blocks.every((block) => block.isFresh) ? html : null;
      show(blocks, route);
    }
  } catch (error) {
    problem = error instanceof TypeError ? "No connection" : error.message;
    if (number === updates && (arrival || search.state === "running")) {
      shownHtml = null;
      show([withoutAnswer()], route);
    }
  }
  if (number === updates) drawConnection(problem);
}

function drawConnection(problem) {
  const [connection, closed] = ["connection", "closed"].map((id) => document.getElementById(id));
  if (!closed) return; // a report
  const state = (search.state ?? "").replace(/^./, (letter) => letter.toUpperCase());
  connection.className = problem || ["interrupted", "failed"].includes(search.state) ? "lost" : "";
  connection.textContent = problem || (search.state === "running" ? "Running. Updates by itself" : state);
  closed.hidden = !problem && !held;
  closed.querySelector("span").textContent = held
    ? "The search is no longer running, so its dashboard has closed. Each tab still shows the final state."
    : "The dashboard doesn't answer, so what you see may be out of date.";
  main.classList.toggle("stale", Boolean(problem));
}

/** What stands in for a view that can't be had, or whose running trials may have ended long ago. */
function withoutAnswer() {
  let text = "This view can't be loaded until the dashboard answers.";
  if (search.state === "running" && "forASearch" in document.body.dataset) {
    text = `The dashboard ends with its search, so that was probably interrupted. To go on, run: ${search.command}`;
  }
  return element("p", { id: "no-answer", className: "note problem" }, text);
}

/** The two views of one ensemble keep the one that was chosen last. */
function withEnsemble(target, route) {
  const named = route.get("ensemble") ?? route.get("system")?.match(/^ensemble:(.*)/)?.[1];
  if (named) chosenEnsembles.set(route.get("experiment"), named);
  const name = chosenEnsembles.get(route.get("experiment"));
  if (name && target.get("view") === "ensemble") target.set("ensemble", name);
  if (name && target.get("view") === "mistakes") target.set("system", `ensemble:${name}`);
  return target;
}

function drawHeader() {
  const route = currentRoute();
  const tabs = [...document.querySelectorAll("nav a")];
  const view = route.get("view") ?? tabs[0].dataset.view;
  for (const tab of tabs) {
    const target = new URLSearchParams({ view: tab.dataset.view });
    if (route.has("experiment")) target.set("experiment", route.get("experiment"));
    tab.href = `#${withEnsemble(target, route)}`;
    tab.ariaCurrent = tab.dataset.view === (view === "trial" ? "leaderboard" : view) ? "page" : null;
  }
  if (experimentPicker) {
    experimentPicker.value = route.get("experiment") ?? experimentPicker.options[0].value;
  }
  const tab = view === "trial" ? "Trial" : tabs.find((each) => each.ariaCurrent)?.textContent;
  const subject = route.get("trial") ?? route.get("system") ?? route.get("ensemble");
  const experiment = experimentPicker?.value ?? document.querySelector("h1").textContent;
  document.title = `${[tab, subject].filter(Boolean).join(" ")} · ${experiment} · idiomsearch`;
}

/** A slow view is asked for less often, so that it takes about a tenth of a core at most. */
async function keepFresh() {
  const start = performance.now();
  if (arrival || !document.hidden) await update();
  const rest = Math.min(10 * (performance.now() - start), 60000);
  if (!held) setTimeout(keepFresh, Math.max(REFRESH_MILLISECONDS, rest));
}

function arrive() {
  arrival = history.state ?? {};
  drawHeader();
  update();
}

/** Stores the reader's place with this entry of the history, for Back, Forward and a reload. */
function rememberPlace() {
  if (!arrival) history.replaceState(currentPlace(), "");
}

history.scrollRestoration = "manual";
addEventListener("popstate", arrive); // also after a click on a link, or an address typed in
addEventListener("click", rememberPlace, true);
addEventListener("beforeunload", rememberPlace);
addEventListener("resize", fitTables);
let scrolling;
addEventListener("scroll", () => {
  clearTimeout(scrolling);
  scrolling = setTimeout(rememberPlace, 200);
});
document.addEventListener("visibilitychange", () => document.hidden || update());
document.addEventListener("change", ({ target }) => {
  let address = currentAddress();
  if (target === experimentPicker) {
    const view = document.querySelector("nav [aria-current]")?.dataset.view ?? "progress";
    address = new URLSearchParams({ experiment: target.value, view });
  } else if (target.dataset.key) {
    address.set(target.dataset.key, target.value);
    address.delete("sentences.page");
    if (address.get("sentences.rival") === target.value) address.delete("sentences.rival");
  } else {
    return;
  }
  rememberPlace();
  history.pushState(currentPlace(), "", `#${address}`);
  arrive();
});
main.addEventListener("click", ({ target }) => {
  const browser = document.getElementById("sentences");
  if (target.dataset.drill && browser?.drill) {
    browser.drill(JSON.parse(target.dataset.drill));
    browser.scrollIntoView();
  }
});

drawHeader();
keepFresh();
if ("forASearch" in document.body.dataset) watchForEnd(update);
