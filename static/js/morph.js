// Brings a part of the page up to date in place, so that the focus, the scroll position, open menus
// and a click in progress all survive a live update.
const isThePersons = (element, name) => name === "style" || (name === "open" && element.matches("details"));
const alike = (a, b) => a.nodeName === b.nodeName && a.id === b.id;

function copyAttributes(element, model) {
  for (const { name } of [...element.attributes]) {
    if (!model.hasAttribute(name) && !isThePersons(element, name)) element.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) {
    if (element.getAttribute(name) !== value && !isThePersons(element, name)) element.setAttribute(name, value);
  }
}

export function morphChildren(parent, model) {
  let next = parent.firstChild;
  for (const wanted of [...model.childNodes]) {
    // Rows with an id keep their element when the rows before them go.
    let match = next;
    while (wanted.id && match && !alike(match, wanted)) match = match.nextSibling;
    if (!match || !alike(match, wanted)) {
      parent.insertBefore(wanted, next);
      continue;
    }
    while (next !== match) next = removeAndAdvance(next);
    if (match.nodeType === Node.ELEMENT_NODE) {
      copyAttributes(match, wanted);
      morphChildren(match, wanted);
    } else if (match.nodeValue !== wanted.nodeValue) {
      match.nodeValue = wanted.nodeValue;
    }
    next = match.nextSibling;
  }
  while (next) next = removeAndAdvance(next);
}

function removeAndAdvance(node) {
  const following = node.nextSibling;
  node.remove();
  return following;
}

/** Updates each `data-live` region of the page from the element of the same id in `html`. */
export function morphRegions(html) {
  const fresh = new DOMParser().parseFromString(html, "text/html");
  for (const model of fresh.querySelectorAll("[data-live]")) {
    const region = document.getElementById(model.id);
    if (!region?.matches("[data-live]") || region.isEqualNode(model)) continue;
    // What was unfolded belongs to one subject; another subject starts afresh.
    if (region.dataset.subject !== model.dataset.subject) region.replaceChildren();
    // A region that holds a form is replaced whole or left alone.
    else if (region.dataset.live === "whole") continue;
    copyAttributes(region, model);
    morphChildren(region, model);
    htmx.process(region);
  }
}
