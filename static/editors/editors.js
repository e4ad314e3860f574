// An editor is a form that sends its draft and its fields, and is drawn again from the answer.
import { reloadWork, setQuery } from "../js/navigation.js";
import { load } from "../js/requests.js";
import { confirmed } from "../js/widgets.js";
import { remember, twinOf } from "./focus.js";
import { SourceView } from "./source.js";
import "./sheet.js";

const ARROW_PAUSE_MS = 700;
const editors = new WeakMap();

class Editor {
  constructor(form) {
    this.form = form;
    this.source = new SourceView(form, () => this.touch());
    this.queue = Promise.resolve();
    this.waiting = new Set();
    this.heardOf = 0;
    form.send = (command) => this.send(command);
    form.save = () => this.send("save").then(() => !("dirty" in form.dataset));
    form.addEventListener("input", ({ target }) => target.closest(".source") || this.touch(target));
    form.addEventListener("change", ({ target }) => "redraws" in target.dataset && this.chosen(target));
    form.addEventListener("click", (event) => this.click(event.target.closest("button")));
    // Edits that were begun meanwhile rest on the old text, so the new one must not take its place.
    form.addEventListener("htmx:beforeSwap", (event) => {
      if (event.detail.requestConfig?.parameters.do !== "follow" || !this.hasEdits) return;
      event.preventDefault();
      event.stopImmediatePropagation();
    });
    form.addEventListener("toggle", ({ target }) => {
      if (target.open) target.querySelector(":scope > .menu-items")?.scrollIntoView({ block: "nearest" });
    }, true);
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.send("save");
    });
    form.addEventListener("keyup", () => (this.arrowing = false));
    form.addEventListener("keydown", (event) => {
      this.arrowing = event.key.startsWith("Arrow");
      // A formula wraps like prose, but Enter saves there as in any other field.
      if (event.key !== "Enter" || !event.target.matches("textarea.prose")) return;
      if (event.shiftKey || event.ctrlKey || event.metaKey || event.isComposing) return;
      event.preventDefault();
      this.send("save");
    });
    this.source.attach();
    form.querySelector("[data-opened]")?.scrollIntoView({ block: "nearest" });
    const name = document.getElementById("f.caseId:value");
    if (name && !name.value) name.focus();
  }

  touch(field) {
    this.form.dataset.dirty = "";
    this.touched = true;
    if (field?.name) this.typed?.set(field, twinOf(this.form, field));
  }

  get hasEdits() {
    return "dirty" in this.form.dataset || "unsaved" in this.form.elements.draft.dataset;
  }

  /** The project is at this revision. If the file has changed, show the new text or, over edits, say so. */
  hear(newest) {
    const { form } = this;
    this.queue = this.queue.then(async () => {
      const { draft } = form.elements;
      const { file, revision } = draft.dataset;
      if (!file || !form.isConnected || newest <= Math.max(revision, this.heardOf)) return;
      const notice = await load(`${form.dataset.newerUrl}?${new URLSearchParams({ file, revision })}`, { quiet: true });
      if (notice === null || !form.isConnected) return;
      this.heardOf = newest;
      if (notice && !this.hasEdits) await this.exchange("follow");
      if (!notice || form.elements.draft !== draft || form.querySelector("[data-clash]")) return;
      form.querySelector("[data-newer]")?.remove();
      form.querySelector(".toolbar").insertAdjacentHTML("afterend", notice);
    }).catch(reportError);
  }

  /** Arrows choose each option on the way, and one of those could drop what the step holds. */
  chosen(select) {
    clearTimeout(this.pause);
    const redraw = () => select.isConnected && this.send("");
    if (this.arrowing) this.pause = setTimeout(redraw, ARROW_PAUSE_MS);
    else redraw();
  }

  async click(button) {
    const { do: command, discard, focus, thenFocus } = button?.dataset ?? {};
    if (command) this.send(command, button, thenFocus);
    if (focus) document.getElementById(focus).select();
    if (discard && (await confirmed(discard, "Discard"))) {
      delete this.form.dataset.dirty;
      document.body.dispatchEvent(new CustomEvent("reload-work", { bubbles: true }));
    }
  }

  /** Requests go one at a time, each with the draft that the one before it returned. */
  send(command, button, thenFocus) {
    // A double click on "Remove" must not also remove what slides into its place.
    if (button && this.waiting.has(command)) return this.queue;
    this.waiting.add(command);
    this.queue = this.queue
      .then(() => this.form.isConnected && this.exchange(command, button, thenFocus))
      .finally(() => this.waiting.delete(command))
      .catch(reportError);
    return this.queue;
  }

  async exchange(command, button, thenFocus) {
    const { form } = this;
    const before = form.elements.draft;
    let refocus;
    this.typed = new Map();
    this.touched = false;
    this.source.flush();
    // Text typed during a merge would take the merged text's place, and drop the other's change.
    form.inert = command.startsWith("keep-both");
    const leaving = () => {
      form.inert = false;
      refocus = remember(form, command, button, thenFocus);
      this.source.detach();
    };
    // The fields that were typed in while the request was away go back into the new form.
    const arrived = () => form.elements.draft !== before && this.settle(refocus);
    form.addEventListener("htmx:beforeSwap", leaving);
    form.addEventListener("htmx:afterSwap", arrived);
    form.ariaBusy = "true";
    try {
      await htmx.ajax("POST", form.dataset.url, {
        source: form, target: form, swap: "innerHTML settle:0ms", values: { do: command },
      });
    } catch {
      // The page has already said that the server cannot be reached, and the edits are still here.
    } finally {
      form.ariaBusy = null;
      form.inert = false;
      form.removeEventListener("htmx:beforeSwap", leaving);
      form.removeEventListener("htmx:afterSwap", arrived);
    }
  }

  settle(refocus) {
    const { form } = this;
    const { unsaved, address } = form.elements.draft.dataset;
    for (const [old, twin] of this.typed) {
      const field = twin();
      if (field) Object.assign(field, { value: old.value, checked: old.checked });
    }
    form.toggleAttribute("data-dirty", unsaved !== undefined || this.touched);
    for (const [name, value] of Object.entries(JSON.parse(address))) setQuery(name, value);
    this.source.attach(this.touched);
    refocus();
  }
}

function start() {
  for (const form of document.querySelectorAll("form.editor")) {
    if (!editors.has(form)) editors.set(form, new Editor(form));
  }
}

// What has been deleted has no edits left to ask about.
document.addEventListener("htmx:beforeOnLoad", ({ detail: { elt, xhr } }) => {
  if ("dropsEdits" in elt.dataset && xhr.status < 300) delete elt.form.dataset.dirty;
});
document.addEventListener("refreshed", () => {
  const newest = Number(document.getElementById("tabs").dataset.revision);
  for (const form of document.querySelectorAll("form.editor")) editors.get(form)?.hear(newest);
  if (document.querySelector("#work [data-drawn-at]")?.dataset.drawnAt < newest) reloadWork();
});
document.addEventListener("click", ({ target }) => target.closest("dialog a[data-nav]")?.closest("dialog").close());
document.addEventListener("file-made", ({ detail: { field, name } }) => {
  const select = document.getElementById(field);
  select?.add(new Option(name, name, true, true));
  for (const type of ["input", "change"]) select?.dispatchEvent(new Event(type, { bubbles: true }));
});
document.addEventListener("htmx:load", start);
start();
