// Building the page. Strings only ever become text nodes, so nothing from a run is read as HTML.

export const $ = (selector) => document.querySelector(selector);
export const $$ = (selector) => [...document.querySelectorAll(selector)];

export function element(tag, { style, ...properties } = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  Object.assign(made.style, style);
  made.append(...children.flat().filter(Boolean));
  return made;
}

export const swatch = (colour) => element("span", { className: "swatch", style: { background: colour } });

/** `choices` are pairs of value and text. The chosen value stays if it is still offered. */
export function fillSelect(select, choices, value = select.value) {
  select.replaceChildren(...choices.map(([own, text]) => new Option(text, own, false, own === value)));
}

export const numberIn = (input) => (input.value === "" ? null : input.valueAsNumber);

export function saveAs(href, download) {
  element("a", { href, download }).click();
}
