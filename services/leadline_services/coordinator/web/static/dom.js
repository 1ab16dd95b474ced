// Builds elements. Every string becomes a text node, so nothing that a user wrote is ever read as HTML.

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

// h("p.faint", {title: "..."}, children...): the properties may be left out, and so may any child that is false.
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  element.append(...present(children));
  return element;
}

// Replaces the children. If the keyboard was on one, it moves to the new one with the same text.
export function fill(parent, ...children) {
  const focused = parent.contains(document.activeElement) && document.activeElement;
  parent.replaceChildren(...present(children));
  if (!focused) return;
  const twin = [...parent.querySelectorAll(focused.tagName)].find((each) => each.textContent === focused.textContent);
  (focused.isConnected ? focused : twin)?.focus({ preventScroll: true });
}

export const address = (page, query) => `#/${page}?${new URLSearchParams(query)}`;
export const link = (text, page, query) => h("a", { href: address(page, query) }, text);
export const section = (title, ...children) => h("section", h("h2", title), children);
export const badge = (word) => h(`span.badge.${word}`, word);
export const facts = (pairs) => h("dl", pairs.map(([name, value]) => h("div", h("dt", name), h("dd", value))));
export const field = (label, control) => h("label", h("span", label), control);
export const wideField = (label, control) => h("label.wide", h("span", label), control);
export const select = (options, properties = {}) =>
  h("select", properties, options.map((option) => h("option", { value: option }, option)));

export function table(label, headings, rows) {
  const head = h("thead", h("tr", headings.map((heading) => h("th", { scope: "col" }, heading))));
  const body = h("tbody", rows.map((row) => h("tr", row.map((cell) => h("td", cell)))));
  return h("div.scroll", { role: "region", ariaLabel: label }, h("table", head, body));
}

// A form that runs `act` once at a time, and shows what it throws.
export function form(act, ...children) {
  const problem = h("p.error", { role: "alert" });
  const element = h("form", { autocomplete: "off" }, children, problem);
  element.onsubmit = async (event) => {
    event.preventDefault();
    if (element.ariaBusy === "true") return;
    element.ariaBusy = "true";
    problem.textContent = "";
    try {
      await act();
    } catch (error) {
      problem.textContent = error.message;
    }
    element.ariaBusy = "false";
  };
  return element;
}
