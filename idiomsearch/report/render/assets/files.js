// The buttons that copy or download a table, a figure or the sentences.

const FORMATS = { tex: "LaTeX", md: "Markdown", csv: "CSV", pdf: "PDF" };

/** `navigator.clipboard` is missing on a page that came from another machine by plain HTTP. */
function copyText(text) {
  document.oncopy = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  const copied = document.execCommand("copy");
  document.oncopy = null;
  if (!copied) throw new Error("Copying failed. Download it instead.");
}

function save(name, blob) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

/** The card's own copy, or else the server's. */
async function fileOf(card, format, more = {}) {
  const own = JSON.parse(card.dataset.files ?? "{}")[format];
  if (own) return format === "pdf" ? Uint8Array.from(atob(own), (c) => c.charCodeAt(0)) : own;
  const query = new URLSearchParams([...currentRoute(), ...Object.entries({ block: card.id, format, ...more })]);
  const response = await fetch(`file?${query}`).catch(() => null);
  if (!response?.ok) throw new Error("The dashboard doesn't give this file just now.");
  return format === "pdf" ? response.blob() : response.text();
}

/** With no server and no copy of its own, a figure becomes a PDF through the browser's printing. */
function printAlone(card) {
  card.classList.add("alone");
  addEventListener("afterprint", () => card.classList.remove("alone"), { once: true });
  print();
}

/** `content` gives the file of a format. */
function fileTools(card, formats, content = (format) => fileOf(card, format)) {
  const [said, name] = [element("span", { role: "status" }), card.id.replace(/^(table|plot)-/, "")];
  const actions = {
    async Copy(format) {
      copyText(await content(format));
      return "Copied.";
    },
    async Download(format) {
      if (format === "pdf" && held && !card.dataset.files) printAlone(card);
      else save(`${name}.${format}`, new Blob([await content(format)]));
    },
  };
  if (formats.includes("pdf")) delete actions.Copy;
  const groups = Object.entries(actions).map(([verb, act]) => {
    const onclick = async (format) => {
      said.textContent = (await act(format).catch((error) => error.message)) ?? "";
      setTimeout(() => (said.textContent = ""), 4000);
    };
    const button = (format) =>
      element("button", { ariaLabel: `${verb} ${FORMATS[format]}`, onclick: () => onclick(format) }, FORMATS[format]);
    return element("span", {}, `${verb}:`, ...formats.map(button));
  });
  return element("div", { className: "tools files" }, ...groups, said);
}

/** Text that a spreadsheet would run as a formula gets an apostrophe. */
function toCsv(rows) {
  const inert = (text) => (/^'*([\t\r]|\s*[=+\-@])/.test(text) ? `'${text}` : text);
  const cell = (value) => (typeof value === "string" ? `"${inert(value).replaceAll('"', '""')}"` : (value ?? ""));
  return rows.map((row) => `${row.map(cell).join(",")}\r\n`).join("");
}
