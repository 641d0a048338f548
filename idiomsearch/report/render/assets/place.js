// The reader's place on the page: how far she has scrolled, and what has the focus.
// It is plain data, so it outlives the elements and can be stored in the browser's history.

const CONTROLS = "a[href], button, input, select";
const blocksShown = () => [...document.querySelector("main").children];
const nameOf = (control) => control.ariaLabel ?? control.dataset.key ?? control.textContent;
const namesakes = (block, name) =>
  [...(block?.querySelectorAll(CONTROLS) ?? [])].filter((control) => nameOf(control) === name);

function currentPlace() {
  const active = document.activeElement;
  const block = active?.closest("main > *");
  const top = scrollY && blocksShown().find((each) => each.getBoundingClientRect().bottom > 0);
  const sideways = blocksShown().map((each) => [each.id, each.querySelector(".body")?.scrollLeft]);
  return {
    scrollY,
    top: top && { id: top.id, offset: top.getBoundingClientRect().top },
    sideways: sideways.filter(([, left]) => left),
    focus: block && {
      id: block.id,
      name: nameOf(active),
      number: namesakes(block, nameOf(active)).indexOf(active),
      selection: active.type === "search" && [active.selectionStart, active.selectionEnd],
    },
  };
}

function returnTo({ scrollY = 0, top, sideways = [], focus }) {
  const block = top && document.getElementById(top.id);
  const distance = block ? block.getBoundingClientRect().top - top.offset : scrollY - window.scrollY;
  if (Math.abs(distance) >= 1) scrollBy(0, distance);
  for (const [id, left] of sideways) {
    const body = document.getElementById(id)?.querySelector(".body");
    if (body && body.scrollLeft !== left) body.scrollLeft = left;
  }
  const control = focus && namesakes(document.getElementById(focus.id), focus.name)[focus.number];
  if (control && control !== document.activeElement) {
    control.focus({ preventScroll: true });
    if (focus.selection) control.setSelectionRange(...focus.selection);
  }
}
