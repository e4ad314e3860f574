// What was typed in the Runner or in What if goes back into its form when that is drawn again.
// The definition may have changed meanwhile, so the new form is filled in, key by key.
const FORMS = "#runner, #chat, #whatif";
const SHEET = "[data-inputs] > .pairs";
const LISTS = [`${SHEET} > [data-list]`, "[data-mocks] > [data-list]"];
const filled = new WeakSet();
let whatIf = null;

const query = (name) => new URLSearchParams(location.search).get(name) ?? "";
const slotOf = (form) => `typed ${form.dataset.typist} ${location.pathname} ${query("case")}`;
const part = (row, column) => row.querySelector(`[name$=".${column}"]`);
const chatOf = (form) => form.querySelector("#chat-log")?.dataset.chat;

/** A copy whose attributes say what its fields hold. */
function frozen(form) {
  const copy = form.cloneNode(true);
  const originals = form.querySelectorAll("input, textarea, option");
  copy.querySelectorAll("input, textarea, option").forEach((field, at) => {
    const { value, checked, selected } = originals[at];
    if (field.matches("textarea")) field.textContent = `\n${value}`;
    else if (field.matches("option")) field.toggleAttribute("selected", selected);
    else if (field.matches("[type=radio], [type=checkbox]")) field.toggleAttribute("checked", checked);
    else field.setAttribute("value", value);
  });
  copy.querySelector("#chat-log")?.replaceChildren();
  // A browser writes its session storage to disk.
  if (form.id !== "whatif") for (const row of copy.querySelectorAll("[data-secret]")) row.remove();
  return copy.outerHTML;
}

function keep(form) {
  if (form.id === "whatif") whatIf = frozen(form);
  else {
    try {
      sessionStorage.setItem(slotOf(form), frozen(form));
    } catch {
      // It is too large to keep, and an older copy would undo what was typed since.
      sessionStorage.removeItem(slotOf(form));
    }
  }
}

function put(field, old) {
  if (!field || !old?.hasAttribute("data-typed")) return;
  Object.assign(field, { value: old.value, checked: old.checked });
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

function putParts(list, old) {
  if (!list || !old?.hasAttribute("data-typed")) return;
  list.replaceChildren(...old.children);
  list.dispatchEvent(new Event("input", { bubbles: true }));
}

function refill(form, old) {
  const rows = [...old.querySelectorAll(`${SHEET} > .pair, ${LISTS[0]} > .pair`)];
  for (const row of form.querySelectorAll(`${SHEET} > .pair`)) {
    const was = rows.find((each) => part(each, "key").value.trim() === part(row, "key").value);
    const items = row.querySelector("[data-list]");
    if (!was || Boolean(items) !== Boolean(was.querySelector("[data-list]"))) continue;
    if (items) putParts(items, was.querySelector("[data-list]"));
    else put(part(row, "text"), part(was, "text"));
    // A key that has been declared since is no longer one of the others.
    was.remove();
  }
  for (const list of LISTS) putParts(form.querySelector(list), old.querySelector(list));
  for (const field of old.querySelectorAll(":is(input, textarea, select)[data-typed]:not([data-inputs] *, [data-mocks] *)")) {
    put(form.elements[field.name], field);
  }
}

function belongsIn(form, old) {
  if (form.id === "whatif") return form.elements.case && form.elements.case.value === old.elements.case?.value;
  return !query("analysis") && form.id === old.id && (!chatOf(form) || chatOf(form) === chatOf(old));
}

function refillAll() {
  for (const form of document.querySelectorAll(FORMS)) {
    if (filled.has(form)) continue;
    const html = form.id === "whatif" ? whatIf : sessionStorage.getItem(slotOf(form));
    const old = new DOMParser().parseFromString(html ?? "", "text/html").querySelector("form");
    if (old && belongsIn(form, old)) refill(form, old);
    filled.add(form);
    if (old) keep(form);
  }
}

document.addEventListener("input", ({ target }) => {
  const form = target.closest(FORMS);
  if (!form || target.closest("#chat-log")) return;
  for (let each = target; each !== form; each = each.parentElement) {
    if (each === target || each.matches("[data-list]")) each.toggleAttribute("data-typed", true);
  }
  if (filled.has(form)) keep(form);
});

// A conversation stores how it began, so only what has not been sent is left to keep.
document.addEventListener("htmx:afterRequest", ({ detail: { requestConfig: { elt }, successful, xhr } }) => {
  if (elt.id !== "chat" || !elt.isConnected || !xhr.status) return;
  if (successful && !elt.elements.afresh.value) {
    for (const each of elt.querySelectorAll("#chat-setup [data-typed]")) delete each.dataset.typed;
  }
  keep(elt);
});
document.addEventListener("htmx:beforeSend", ({ detail: { elt } }) => {
  if (elt.id === "chat") sessionStorage.removeItem(slotOf(elt));
});

for (const name of ["htmx:load", "navigated"]) document.addEventListener(name, refillAll);
refillAll();
