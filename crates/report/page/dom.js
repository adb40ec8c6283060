// Elements. A string always becomes a text node, and nothing is ever parsed as markup.

/** `spec` is a tag with its classes, like "p.faint.small". Children that are null or false are skipped. */
function el(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const child of children.flat()) {
    if (child !== null && child !== undefined && child !== false) element.append(child);
  }
  return element;
}

function button(spec, text, action, title = "") {
  const element = el(spec, text);
  element.title = title;
  element.addEventListener("click", action);
  return element;
}

function section(id, title, ...children) {
  return Object.assign(el("section", title && el("h2", title), ...children), { id });
}

function remark(text) {
  return el("p.faint.small", text);
}

/** `numbers` lists the columns that are aligned to the right. */
function table(headings, rows, numbers = []) {
  const line = (tag, cells) => el("tr", cells.map((cell, at) => el(numbers.includes(at) ? `${tag}.number` : tag, cell)));
  return el("div.scroll", el("table", el("thead", line("th", headings)), el("tbody", rows.map((row) => line("td", row)))));
}

/** Hides all but the first `shown` items, and returns a button that shows the rest. */
function folded(items, shown) {
  const rest = [...items].slice(shown);
  if (rest.length < 3) return null;
  rest.forEach((item) => (item.hidden = true));
  const unfold = button("button.link", `Show ${whole(rest.length)} more`, () => {
    rest.forEach((item) => (item.hidden = false));
    unfold.remove();
  });
  return unfold;
}

function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}
