"use strict";
// Small makers of elements, and the copying and saving of text.

/** Strings among the children become text nodes, so data is never read as HTML. */
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function selector(label, options, onChange) {
  const select = element("select", { ariaLabel: label, onchange: () => onChange(select.value) });
  select.append(...options.map(([value, text]) => new Option(text, value)));
  return select;
}

function searchBox(label, placeholder, onChange) {
  const input = element("input", { type: "search", ariaLabel: label, placeholder });
  input.oninput = () => onChange(input.value);
  return input;
}

function hasWords(text, query) {
  const lower = text.toLowerCase();
  return query.toLowerCase().split(/\s+/).every((word) => lower.includes(word));
}

const collator = new Intl.Collator("en", { numeric: true });

/** `navigator.clipboard` is missing on a page that came from another machine by plain HTTP. */
function copyText(text) {
  document.oncopy = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  const copied = document.execCommand("copy");
  document.oncopy = null;
  return copied;
}

function saveText(name, text) {
  const href = URL.createObjectURL(new Blob([text]));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}
