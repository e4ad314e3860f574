// Short messages in the corner. A failure stays until it is dismissed or replaced.
const LINGER_MS = 4000;

export function toast(message, tone = "good") {
  const item = document.getElementById(`toast-${tone === "bad" ? "bad" : "good"}`)
    .content.firstElementChild.cloneNode(true);
  item.querySelector("span").textContent = message;
  // Everything outside a modal dialog is behind its backdrop.
  const dialog = tone === "bad" && [...document.querySelectorAll("dialog:modal")].at(-1);
  let shelf = (dialog || document.body).querySelector(":scope > .toasts");
  if (!shelf) {
    shelf = Object.assign(document.createElement("div"), { className: "toasts" });
    dialog.prepend(shelf);
  }
  shelf.replaceChildren(item);
  if (dialog) dialog.scrollTop = 0;
  if (tone !== "bad") setTimeout(() => item.remove(), LINGER_MS);
  return item;
}

document.addEventListener("toast", ({ detail }) => toast(detail.message ?? detail.value, detail.tone));
document.addEventListener("click", ({ target }) => target.closest(".toast button")?.parentElement.remove());
document.addEventListener("close", ({ target }) => target.querySelector(".toasts")?.remove(), true);
setTimeout(() => document.querySelector("[data-flash]")?.remove(), LINGER_MS);
