// Building the page. Text only ever becomes a text node, so a site's name is never taken for markup.

const SVG = "http://www.w3.org/2000/svg";

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value != null && value !== false) node.setAttribute(name, value);
  }
  fill(node, children);
  return node;
}

/** Replace a node's children. Arrays are flattened, and null, false and "" are left out. */
export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
}

/** An element. An attribute whose value is a function is a listener for the event of that name. */
export const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) => filled(document.createElementNS(SVG, tag), attributes, children);
export const byId = (id) => document.getElementById(id);

/** The service's answer at an address. */
export async function ask(address) {
  const reply = await fetch(address, { signal: AbortSignal.timeout(20_000) });
  const content = await reply.json();
  if (!reply.ok) throw new Error(content.detail);
  return content;
}
