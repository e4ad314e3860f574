// What the header counts as awaiting a person can be settled or outdated while the page is open.
import { load } from "./requests.js";

// A run refreshes the page many times a second, so the count waits for a quiet moment.
const QUIET_MS = 1000;
let pending;

async function recount() {
  const shown = document.getElementById("inbox-count");
  const html = shown && (await load(shown.dataset.source, { quiet: true }));
  if (html !== null && shown.isConnected) shown.outerHTML = html;
}

document.addEventListener("refreshed", () => {
  clearTimeout(pending);
  pending = setTimeout(recount, QUIET_MS);
});
