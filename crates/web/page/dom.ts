// Elements. A string always becomes a text node, and nothing is ever parsed as markup.

type Child = Node | string | null | false | Child[];

export function el<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className = "",
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = Object.assign(document.createElement(tag), { className });
  fill(element, ...children);
  return element;
}

export function fill(element: Element, ...children: Child[]): void {
  const add = (child: Child): void => {
    if (Array.isArray(child)) child.forEach(add);
    else if (child) element.append(child);
  };
  element.replaceChildren();
  add(children);
}

/** A recording's own text, which cannot reverse the direction of what stands beside it. */
export function quoted(text: string): HTMLElement {
  return el("bdi", "", text.length > 300 ? `${text.slice(0, 300)}…` : text);
}

export function button(text: string, title: string, onclick: () => unknown): HTMLButtonElement {
  return Object.assign(el("button", "", text), { title, ariaLabel: title, onclick });
}

export function message(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
