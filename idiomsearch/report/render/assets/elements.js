"use strict";
// Small makers of elements.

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
