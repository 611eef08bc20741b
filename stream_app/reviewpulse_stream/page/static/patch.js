// Brings a part of the page up to date, and leaves alone what has not changed. So selected text,
// the focus and what is being typed all outlast a refresh, and no refresh has to wait for them.

import { present } from "./dom.js";

/** Items of a list name themselves with `data-key`. Others are paired in their order. */
const keyOf = (node) => `${node.nodeName} ${node.dataset?.key ?? node.className}`;

export function patch(parent, content) {
  const unpaired = new Map();
  for (const old of parent.childNodes) {
    unpaired.set(keyOf(old), [...(unpaired.get(keyOf(old)) ?? []), old]);
  }
  const wanted = present(content).map((child) => {
    const fresh = child instanceof Node ? child : new Text(child);
    const old = unpaired.get(keyOf(fresh))?.shift();
    if (old && !old.isEqualNode(fresh)) update(old, fresh);
    return old ?? fresh;
  });
  for (const old of [...unpaired.values()].flat()) old.remove();
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function update(old, fresh) {
  if (old instanceof Text) {
    old.data = fresh.data;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    // The content security policy allows styles only through this property.
    if (name === "style") old.style.cssText = value;
    else if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  patch(old, [...fresh.childNodes]);
}
