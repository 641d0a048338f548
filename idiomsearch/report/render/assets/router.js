// The address's fragment is the route. A report holds its views; the live page asks for them.

const REFRESH_MILLISECONDS = 3000;
const main = document.querySelector("main");
const connection = document.getElementById("connection");
const experimentPicker = document.getElementById("experiment");
const held = document.getElementById("data") && JSON.parse(document.getElementById("data").text);
const heldViews = [...document.querySelectorAll("template[data-route]")].map((template) => ({
  template,
  route: JSON.parse(template.dataset.route),
}));
let shownRoute = null;
let shownHtml = null;
let requests = 0;

const currentRoute = () => new URLSearchParams(location.hash.slice(1));

/** Defaults come first, so the first view that agrees with a partial route is the right one. */
function heldView(route) {
  return heldViews.find((view) => [...route].every(([key, value]) => view.route[key] === value));
}

async function load(query) {
  if (held) return held[query];
  const response = await fetch(`data?${query}`);
  if (!response.ok) throw new Error(`The data could not be read (${response.status}).`);
  return response.json();
}

function enhance(block) {
  for (const link of held ? block.querySelectorAll("a[href^='#']") : []) {
    if (!heldView(new URLSearchParams(link.getAttribute("href").slice(1)))) {
      link.removeAttribute("href");
    }
  }
  enhanceTable(block, shownRoute);
  if (block.dataset.setup) {
    enhanceSentences(block, load).catch((error) => {
      block.querySelector(".body").replaceChildren(element("p", {}, error.message));
    });
  }
}

/** On a refresh, only the blocks that changed are touched. */
function show(route, html) {
  const isRefresh = route === shownRoute;
  if (isRefresh && html === shownHtml) return;
  [shownRoute, shownHtml] = [route, html];
  const old = new Map(isRefresh ? [...main.children].map((block) => [block.id, block]) : []);
  const changed = [];
  const blocks = [...element("template", { innerHTML: html }).content.children].map((fresh) => {
    const source = fresh.outerHTML;
    let block = old.get(fresh.id);
    if (block?.source === source) return block;
    if (block?.contains(document.activeElement) && !block.redraw) {
      shownHtml = null; // in use: try again at the next refresh
      return block;
    }
    if (block?.redraw) {
      for (const part of ["header", ".body"]) {
        block.querySelector(part).replaceWith(fresh.querySelector(part));
      }
    } else {
      block = fresh;
    }
    changed.push(Object.assign(block, { source }));
    return block;
  });
  for (const block of [...main.children]) if (!blocks.includes(block)) block.remove();
  blocks.forEach((block, place) => {
    if (main.children[place] !== block) main.insertBefore(block, main.children[place] ?? null);
  });
  changed.forEach(enhance);
  main.dataset.route = route;
}

function drawHeader(route) {
  const tabs = [...document.querySelectorAll("nav a")];
  const view = route.get("view") ?? tabs[0].dataset.view;
  for (const tab of tabs) {
    const target = new URLSearchParams({ view: tab.dataset.view });
    if (route.has("experiment")) target.set("experiment", route.get("experiment"));
    tab.href = `#${target}`;
    tab.ariaCurrent = tab.dataset.view === (view === "trial" ? "leaderboard" : view) ? "page" : null;
  }
  if (experimentPicker) {
    experimentPicker.value = route.get("experiment") ?? experimentPicker.options[0].value;
  }
}

async function update() {
  const route = currentRoute();
  const request = ++requests;
  if (held) {
    const missing = '<p class="note">This report does not hold that view.</p>';
    return show(`${route}`, heldView(route)?.template.innerHTML ?? missing);
  }
  let problem = "";
  try {
    const response = await fetch(`view?${route}`);
    const text = await response.text();
    if (!response.headers.get("content-type")?.startsWith("text/html")) {
      problem = `The dashboard answers ${response.status}: ${text.slice(0, 120)}`;
    } else if (request === requests) {
      show(`${route}`, text);
    }
  } catch {
    problem = "No connection: this is the last state that was seen";
  }
  connection.className = problem ? "lost" : "";
  connection.textContent = problem || "Updates by itself";
}

/** A slow view is asked for less often, so that it takes about a tenth of a core at most. */
async function keepFresh() {
  const start = performance.now();
  if (!document.hidden) await update();
  const rest = Math.min(10 * (performance.now() - start), 60000);
  setTimeout(keepFresh, Math.max(REFRESH_MILLISECONDS, rest));
}

addEventListener("hashchange", async () => {
  drawHeader(currentRoute());
  await update();
  scrollTo(0, 0);
});
document.addEventListener("change", ({ target }) => {
  let route = currentRoute();
  if (target === experimentPicker) {
    const view = document.querySelector("nav [aria-current]")?.dataset.view ?? "progress";
    route = new URLSearchParams({ experiment: target.value, view });
  } else if (target.dataset.key) {
    route.set(target.dataset.key, target.value);
  } else {
    return;
  }
  location.hash = `${route}`;
});
main.addEventListener("click", ({ target }) => {
  const browser = document.getElementById("sentences");
  if (target.dataset.drill && browser?.drill) {
    browser.drill(JSON.parse(target.dataset.drill));
    browser.scrollIntoView();
  }
});

drawHeader(currentRoute());
if (held) update();
else update().then(() => setTimeout(keepFresh, REFRESH_MILLISECONDS));
