// Where views and data come from. A report holds them all. A live page asks its server, and holds
// the last views once a search's dashboard has closed.

const END_MILLISECONDS = 2000;
let held = document.getElementById("data") && {
  data: JSON.parse(document.getElementById("data").text),
  views: [...document.querySelectorAll("template[data-route]")].map((template) => [
    JSON.parse(template.dataset.route),
    template.innerHTML,
  ]),
};

/** The state of the search and the command that goes on with it, as the server last said. */
let search = {};

/** Another server on this port, such as that of a resumed search, brings a new page. */
async function ask(address) {
  const response = await fetch(address);
  const server = response.headers.get("x-server");
  if (server && server !== document.body.dataset.server) location.reload();
  const about = response.headers.get("x-search");
  if (about) search = Object.fromEntries(new URLSearchParams(about));
  return response;
}

/** Defaults come first, so the first view that agrees with a partial route is the right one. */
function heldView(route) {
  return held.views.find(([own]) => [...route].every(([key, value]) => own[key] === value))?.[1];
}

async function loadView(route) {
  if (held) return heldView(route) ?? '<p class="note">This page does not hold that view.</p>';
  const response = await ask(`view?${route}`);
  const text = await response.text();
  if (response.headers.get("content-type")?.startsWith("text/html")) return text;
  throw new Error(`The dashboard answers ${response.status}: ${text.slice(0, 120)}`);
}

async function loadData(query) {
  const response = held ? null : await fetch(`data?${query}`);
  const data = held ? held.data[query] : response.ok && (await response.json());
  if (!data) throw new Error("The sentences could not be loaded.");
  return data;
}

/** Calls `onEnd` once the last views are held. A worker keeps time, as a hidden page's timers crawl. */
function watchForEnd(onEnd) {
  const ticks = `setInterval(() => postMessage(0), ${END_MILLISECONDS})`;
  const clock = new Worker(URL.createObjectURL(new Blob([ticks], { type: "text/javascript" })));
  const page = Math.random().toString(36).slice(2);
  let asking = false;
  clock.onmessage = async () => {
    if (asking) return;
    asking = true;
    const { rival } = sentenceChoices.read();
    try {
      const query = new URLSearchParams([...currentRoute(), ["page", page], ["rival", rival]]);
      const response = await ask(held ? "still" : `end?${query}`);
      if (response.status === 200 && !held) {
        search = held = await response.json();
        onEnd();
      }
    } catch {
      // The next refresh tells the reader that there is no connection.
    }
    asking = false;
  };
  clock.onmessage();
}
