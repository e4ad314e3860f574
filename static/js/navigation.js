// Moving about one automation without reloading. The address always says what is on show.
import { mayLeave, unsaved } from "./edits.js";
import { refresh } from "./live.js";
import { load } from "./requests.js";

// These follow a person from case to case and tab to tab.
const CARRIED = ["panel", "over", "env", "q"];
let onShow = location.href;
let visits = 0;

export function setQuery(name, value) {
  const url = new URL(location.href);
  if (value) url.searchParams.set(name, value);
  else url.searchParams.delete(name);
  history.replaceState(null, "", url);
  onShow = url.href;
}

function fill(element, source) {
  htmx.swap(element, source, { swapStyle: "innerHTML", settleDelay: 0 });
}

async function show(url, remember, front = "work") {
  const visit = ++visits;
  const html = await load(url);
  // Typing can go on while the answer is on its way.
  if (html === null || visit !== visits || !(await mayLeave())) return;
  const focused = document.activeElement;
  if (remember && url !== location.href) history.pushState(null, "", url);
  onShow = url;
  document.getElementById("panes").dataset.front = front;
  const before = document.getElementById("side-pane");
  fill(document.getElementById("panes"), html);
  // While the right-hand pane is about the same thing it keeps its width, unless the link leads into it.
  const after = document.getElementById("side-pane");
  if (front === "work" && after.dataset.subject === before.dataset.subject) {
    after.toggleAttribute("data-folded", before.hasAttribute("data-folded"));
  }
  if (!focused.isConnected && document.activeElement === document.body) {
    (document.getElementById(focused.id) ?? document.getElementById("work")).focus({ preventScroll: true });
  }
  document.dispatchEvent(new Event("navigated"));
  refresh();
}

export async function navigate(address) {
  const url = new URL(address, location.href);
  const front = url.searchParams.has("panel") ? "side" : "work";
  const now = new URLSearchParams(location.search);
  for (const name of CARRIED) {
    if (now.get(name) && !url.searchParams.has(name)) url.searchParams.set(name, now.get(name));
  }
  if (!(await mayLeave())) return;
  if (url.pathname === location.pathname) await show(url.href, true, front);
  else location.assign(url);
}

/** Redraws the editor from the newest draft, unless that would cost someone their edits. */
export async function reloadWork() {
  // A visit that was already under way replaces this element, and what it shows must stay.
  const [visit, work] = [visits, document.getElementById("work")];
  const html = unsaved().length ? null : await load(location.href);
  if (html === null || visit !== visits || !work.isConnected || unsaved().length) return;
  const fresh = new DOMParser().parseFromString(html, "text/html");
  fill(work, fresh.getElementById("work").innerHTML);
}

document.addEventListener("click", async (event) => {
  const link = event.target.closest("a[href]");
  if (!link || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  const panes = document.getElementById("panes");
  if (link.matches(".tab[aria-current]") && !document.getElementById("work").offsetParent) {
    // On a small screen this only brings the editor back in front, edits and all.
    event.preventDefault();
    panes.dataset.front = "work";
  } else if (link.matches("[data-nav]")) {
    event.preventDefault();
    navigate(link.href);
  } else if (unsaved().length && !link.matches("[download], [target], [href^='#']")) {
    event.preventDefault();
    if (await mayLeave()) location.assign(link.href);
  }
});

addEventListener("popstate", async () => {
  if (location.search === new URL(onShow).search) return;
  if (await mayLeave()) show(location.href, false);
  else history.pushState(null, "", onShow);
});

document.addEventListener("navigate", ({ detail }) => navigate(detail.url));
document.addEventListener("reload-work", reloadWork);
