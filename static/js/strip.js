// The Test output strip opens itself for a new run or an unseen suggestion.
import { csrfToken } from "./requests.js";

const strip = document.getElementById("strip");
const entries = document.getElementById("entries");
const toggle = strip.querySelector(".strip-toggle");
const stacked = matchMedia("(max-width: 1040px)");
const memory = `strip ${entries.dataset.seen}`;
const known = new Set([...entries.querySelectorAll("[data-arrival]")].map((each) => each.id));
const reported = new Set();
const newestSuite = () => document.getElementById("progress").dataset.newest;
let suite = newestSuite();

function setOpen(open) {
  strip.toggleAttribute("data-open", open);
  toggle.setAttribute("aria-expanded", open);
  sessionStorage.setItem(memory, open ? "open" : "");
}

/** A suggestion counts as seen only once it has been on show in a tab that is in front. */
function reportSeen() {
  const ids = [...entries.querySelectorAll("[data-unseen]")]
    .map((each) => each.dataset.unseen).filter((id) => !reported.has(id));
  if (!ids.length || document.hidden) return;
  for (const id of ids) reported.add(id);
  const body = new URLSearchParams(ids.map((id) => ["suggestion", id]));
  const headers = { "X-CSRFToken": csrfToken(), "HX-Request": "true" };
  // If this is lost, the strip only opens once more than it needed to.
  fetch(entries.dataset.seen, { method: "POST", body, headers, keepalive: true }).catch(() => {});
}

function greetArrivals() {
  const arrived = [...entries.querySelectorAll("[data-arrival], [data-unseen]")].filter(({ id }) => !known.has(id));
  for (const { id } of arrived) known.add(id);
  // On a small screen the open strip would cover the very results that a suite was run for.
  if (arrived.length || (newestSuite() && newestSuite() !== suite && !stacked.matches)) {
    setOpen(true);
    const run = arrived.find((each) => each.matches("details"));
    if (run) run.open = true;
    entries.scrollTop = 0;
    arrived[0]?.scrollIntoView({ block: "nearest" });
  }
  suite = newestSuite();
  reportSeen();
}

toggle.addEventListener("click", () => setOpen(!strip.hasAttribute("data-open")));
document.addEventListener("refreshed", greetArrivals);
if (!stacked.matches && (sessionStorage.getItem(memory) || strip.querySelector(".spin"))) setOpen(true);
greetArrivals();
