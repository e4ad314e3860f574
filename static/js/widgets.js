// Menus, dialogs, copy buttons, the theme and times: behaviour asked for by data attributes.
import { toast } from "./toast.js";

/** Moves the focus through `items` with the arrow keys, Home and End. */
export function arrowThrough(event, items, [back, forth] = ["ArrowUp", "ArrowDown"]) {
  const at = items.indexOf(document.activeElement);
  const to = { [back]: at - 1, [forth]: at + 1, Home: 0, End: items.length - 1 }[event.key];
  if (to === undefined || !items[to]) return null;
  event.preventDefault();
  items[to].focus();
  return items[to];
}

/** Opens a dialog whose form has method="dialog", and resolves with the pressed button's value. */
export function choose(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true });
  });
}

/** What the button says that sends `sender`, which is a form or that button. */
export function wordsOf(sender) {
  const button = sender.matches("form") ? [...sender.elements].find((each) => each.type === "submit") : sender;
  return button?.ariaLabel || button?.innerText.trim() || "Send";
}

export function press(sender, submitter) {
  if (sender.matches("form")) sender.requestSubmit(submitter?.form === sender ? submitter : null);
  else sender.click();
}

export async function confirmed(question, verb) {
  const dialog = document.getElementById("confirm");
  dialog.querySelector("h2").textContent = question;
  dialog.querySelector("[value=yes]").textContent = verb;
  dialog.querySelector("[value=no]").textContent = /^cancel/i.test(verb) ? "Keep it going" : "Cancel";
  return (await choose(dialog)) === "yes";
}

async function copy(button) {
  const { copy: text, copyLink } = button.dataset;
  const value = text ?? new URL(copyLink || location.href, location.href).href;
  try {
    await navigator.clipboard.writeText(value);
    toast(text ? "Copied" : "Link copied");
  } catch {
    // Browsers keep the clipboard from pages served over plain HTTP.
    prompt("Copy this:", value);
  }
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  document.cookie = `theme=${theme}; path=/; max-age=31536000; samesite=lax`;
}

document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    if (!menu.contains(target) || target.closest(".menu-items :is(a, button)")) menu.open = false;
  }
  const button = target.closest("button, a");
  if (!button) return;
  const { dataset } = button;
  if (dataset.openDialog) document.getElementById(dataset.openDialog).showModal();
  if ("closeDialog" in dataset) button.closest("dialog").close();
  if ("copy" in dataset || "copyLink" in dataset) copy(button);
  if (dataset.setTheme) setTheme(dataset.setTheme);
});

document.addEventListener("keydown", (event) => {
  const menu = event.target.closest?.("details.menu[open]");
  if (!menu) return;
  if (event.key === "Escape") {
    event.preventDefault();
    menu.open = false;
    menu.querySelector("summary").focus();
  }
  arrowThrough(event, [...menu.querySelectorAll("summary, a, button:enabled")]);
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-submit-on-change]")) target.form.requestSubmit();
});

document.addEventListener("htmx:confirm", async (event) => {
  const { question, elt, issueRequest } = event.detail;
  if (!question) return;
  event.preventDefault();
  if (await confirmed(question, elt.dataset.confirmVerb || wordsOf(elt))) issueRequest(true);
});

document.addEventListener("htmx:afterSwap", ({ target }) => {
  const dialog = target.id === "modal" && target.querySelector("dialog:not([open])");
  if (dialog) dialog.showModal();
});
document.addEventListener("close-dialog", () => {
  for (const dialog of document.querySelectorAll("dialog:modal")) dialog.close();
});

function retell() {
  for (const time of document.querySelectorAll("time[datetime]")) {
    const moment = new Date(time.dateTime);
    const minutes = Math.floor((Date.now() - moment) / 60000);
    time.title = moment.toLocaleString();
    if (minutes >= 1 && minutes < 1440) {
      time.textContent = minutes < 60 ? `${minutes} min ago` : `${Math.floor(minutes / 60)} h ago`;
    }
  }
}

function nameModifier() {
  if (!/Mac|iPhone|iPad/.test(navigator.platform)) return;
  for (const key of document.querySelectorAll("kbd")) key.textContent = key.textContent.replace("Ctrl", "⌘");
}

for (const dress of [retell, nameModifier]) {
  dress();
  document.addEventListener("htmx:load", dress);
}
setInterval(retell, 30000);

document.addEventListener("htmx:afterRequest", ({ detail: { elt, successful, xhr } }) => {
  if (successful && xhr.status >= 400) return; // its faults are on show, to be put right
  // A choice that was refused must not stay on show as if it had been saved.
  if (elt.matches(successful ? "[data-clear-after]" : "[data-reset-after]")) elt.reset();
});
