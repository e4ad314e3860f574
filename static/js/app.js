import "./requests.js";
import "./widgets.js";
import "./writes.js";
import "./edits.js";
import "./live.js";
import "./palette.js";
import "./connections.js";
import "./importing.js";
import "./inbox.js";

// Ctrl/⌘+Enter presses the run button nearest to hand. Each of them saves open edits first.
document.addEventListener("keydown", (event) => {
  if (!(event.ctrlKey || event.metaKey) || event.key !== "Enter") return;
  if (document.querySelector("dialog:modal")) return;
  const button = event.target.closest("form")?.querySelector("[data-run]")
    ?? document.querySelector("[data-run=preferred]")
    ?? document.getElementById("run-all");
  if (!button) return;
  event.preventDefault();
  event.stopPropagation();
  button.click();
}, true);
