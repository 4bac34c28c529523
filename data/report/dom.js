// Builds elements. Strings only ever become text nodes, so nothing from a snapshot is markup.

/** @returns {any} */
export function byId(id) {
  return document.getElementById(id);
}

// `selector` is a tag and its classes, as in "td.number.dim". Absent children are left out.
export function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  fill(node, ...children);
  return node;
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
}

export function button(text, onClick) {
  const node = element("button", text);
  node.type = "button";
  node.addEventListener("click", onClick);
  return node;
}

export function swatch(background, shape = "plain") {
  const node = element(`span.swatch.${shape}`);
  node.style.background = background;
  return node;
}

// From [label, value] pairs; those without a value are left out.
export function factList(facts) {
  const known = facts.filter(([, value]) => value);
  return element("dl", known.map(([label, value]) => [element("dt", label), element("dd", value)]));
}

export function titledList(heading, items) {
  if (items.length === 0) return [];
  return [element("h3", heading), element("ul", items.map((item) => element("li", item)))];
}

export function fillSelect(select, choices, chosen) {
  fill(select, choices.map((choice) => element("option", choice.label)));
  select.selectedIndex = choices.indexOf(chosen);
}

export function pressOnly(tabs, index) {
  [...tabs.children].forEach((tab, i) => tab.setAttribute("aria-pressed", String(i === index)));
}
