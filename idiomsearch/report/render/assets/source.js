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

/** Defaults come first, so the first view that agrees with a partial route is the right one. */
function heldView(route) {
  return held.views.find(([own]) => [...route].every(([key, value]) => own[key] === value))?.[1];
}

async function loadView(route) {
  if (held) return heldView(route) ?? '<p class="note">This page does not hold that view.</p>';
  const response = await fetch(`view?${route}`);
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
    if (asking || held) return;
    asking = true;
    const { rival } = sentenceChoices.read();
    try {
      const response = await fetch(`end?${new URLSearchParams([...currentRoute(), ["page", page], ["rival", rival]])}`);
      if (response.status === 200) {
        held = await response.json();
        clock.terminate();
        onEnd();
      }
    } catch {
      // The next refresh tells the reader that there is no connection.
    }
    asking = false;
  };
  clock.onmessage();
}
