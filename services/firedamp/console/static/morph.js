// Makes part of the page match new markup while keeping its nodes, and so the keyboard's focus,
// selected text, open details and whatever is being typed.

export function morphChildren(present, wanted) {
  let cursor = present.firstChild;
  for (const model of [...wanted.childNodes]) {
    const node = counterpart(model, present, cursor);
    if (node && node === cursor) cursor = cursor.nextSibling;
    else present.insertBefore(node ?? model, cursor);
    if (node) morph(node, model);
  }
  while (cursor) {
    const spare = cursor;
    cursor = cursor.nextSibling;
    spare.remove();
  }
}

export function morph(present, wanted) {
  if (present.nodeType !== Node.ELEMENT_NODE) {
    if (present.nodeValue !== wanted.nodeValue) present.nodeValue = wanted.nodeValue;
    return;
  }
  for (const name of present.getAttributeNames()) {
    if (!wanted.hasAttribute(name) && name !== "open") present.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (present.getAttribute(name) !== value) present.setAttribute(name, value);
  }
  if (!wanted.hasAttribute("data-load")) morphChildren(present, wanted);
}

// A row keeps to its id and a button to its action, so neither changes meaning under a finger.
function counterpart(model, parent, cursor) {
  if (model.id) {
    const node = document.getElementById(model.id);
    return node?.parentNode === parent && node.nodeName === model.nodeName ? node : null;
  }
  for (let node = cursor; node && !node.id; node = node.nextSibling) {
    if (node.nodeName === model.nodeName && node.dataset?.action === model.dataset?.action) {
      return node;
    }
    if (model.nodeType !== Node.ELEMENT_NODE) break;
  }
  return null;
}
