// Unsaved edits: saving them, and asking before anything throws them away.
import { toast } from "./toast.js";
import { choose, press, wordsOf } from "./widgets.js";

const waiting = new WeakSet();

export function unsaved(within = document) {
  const forms = [...document.querySelectorAll("[data-editor][data-dirty]")];
  return forms.filter((form) => within.contains(form));
}

/** Saves every open edit. False if one was refused; its editor says why. */
export async function saveEdits() {
  for (const form of unsaved()) if (!(await form.save())) return false;
  return true;
}

export async function mayLeave() {
  if (!unsaved().length) return true;
  const answer = await choose(document.getElementById("unsaved"));
  if (answer === "save") return saveEdits();
  if (answer === "discard") for (const form of unsaved()) delete form.dataset.dirty;
  return answer === "discard";
}

addEventListener("beforeunload", (event) => {
  if (unsaved().length) event.preventDefault();
});

/** What stands for `old` now that its part of the page has been drawn again. */
function successorOf(old) {
  if (old.id) return document.getElementById(old.id);
  const alike = [...document.getElementsByTagName(old.tagName)].filter((each) => each.isEqualNode(old));
  return alike.length === 1 ? alike[0] : null;
}

document.addEventListener("htmx:confirm", async (event) => {
  const { elt, target, verb, question, issueRequest, triggeringEvent } = event.detail;
  if (waiting.has(elt)) return event.preventDefault();
  if (question || !unsaved().length) return;
  const savesFirst = elt.closest("[data-saves-first]");
  const leaves = verb === "get" && target && unsaved(target).length && !elt.closest("[data-keeps-edits]");
  if (!savesFirst && !leaves) return;
  event.preventDefault();
  waiting.add(elt);
  if (!(await (savesFirst ? saveEdits() : mayLeave()).finally(() => waiting.delete(elt)))) return;
  if (elt.isConnected) return issueRequest(true);
  // Saving has redrawn the part of the page that asked.
  const successor = successorOf(elt);
  if (successor) press(successor, triggeringEvent?.submitter);
  else toast(`Your edits are saved, and the page has changed, so “${wordsOf(elt)}” was not done.`, "bad");
});

document.addEventListener("keydown", (event) => {
  if (!(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "s") return;
  if (!document.getElementById("panes")) return;
  event.preventDefault();
  saveEdits();
}, true);
