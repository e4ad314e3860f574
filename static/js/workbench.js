// The workbench's frame: the panels beside the editor, and the drawer.
import "./backtests.js";
import "./chat.js";
import "./scenario.js";
import "./strip.js";
import "./tree.js";
import "./test-dialog.js";
import "./typed.js";
import { reloadWork, setQuery } from "./navigation.js";
import { arrowThrough } from "./widgets.js";

const byId = (id) => document.getElementById(id);

function setOpen(id, open) {
  byId(id).toggleAttribute("data-open", open);
  document.querySelector(`[data-toggle=${id}]`).setAttribute("aria-expanded", open);
}

function fold(folded) {
  const [pane, work] = [byId("side-pane"), byId("work")];
  if (pane.hasAttribute("data-folded") === folded) return;
  // Lines wrap differently at the other width, so the first thing in view is held in its place.
  const topOf = (element) => element.getBoundingClientRect().top;
  const edge = topOf(work) + parseFloat(getComputedStyle(work).scrollPaddingTop);
  const first = work.scrollTop > 0 && [...work.querySelectorAll("*")].find((each) => topOf(each) >= edge && !each.closest(".toolbar"));
  const before = first && topOf(first);
  pane.toggleAttribute("data-folded", folded);
  if (first) work.scrollTop += topOf(first) - before;
  if (folded) setQuery("panel", "");
}

function showPanel(name) {
  fold(false);
  byId("side").dataset.panel = name;
  byId("panes").dataset.front = "side";
  byId("side").scrollTop = 0;
  for (const tab of document.querySelectorAll("[data-show-panel]")) {
    tab.setAttribute("aria-selected", tab.dataset.showPanel === name);
  }
  setQuery("panel", name);
}

document.addEventListener("click", ({ target }) => {
  const { toggle, showPanel: panel, goToPanel } = target.closest("button")?.dataset ?? {};
  if (toggle) setOpen(toggle, !byId(toggle).hasAttribute("data-open"));
  else if (target.closest("#panes")) setOpen("bench", false);
  if (target.closest("#fold-side")) fold(!byId("side-pane").hasAttribute("data-folded"));
  if (panel) showPanel(panel);
  if (goToPanel) {
    showPanel(goToPanel);
    byId(`show-${goToPanel}`).focus();
  }
});
// At the press and not at the answer, which would move the page under whatever is done next.
// On the window, since a press that saves first is held back before it reaches the document.
addEventListener("click", ({ target }) => target.closest?.("#run-all, #run-case, #replay-all, #record-all") && fold(false), true);
document.addEventListener("keydown", (event) => {
  if (!event.target.matches("[data-show-panel]")) return;
  arrowThrough(event, [...event.target.parentElement.children], ["ArrowLeft", "ArrowRight"])?.click();
});
/** One stop in each part of the page, since Tab takes long to cross a form or a list of cases. */
function nextPart(step) {
  const stops = {
    ".sidebar": "#search",
    ".pane:not(#side-pane)": "#tabs [aria-current]",
    "#side-pane": "[data-show-panel][aria-selected=true]",
    "#strip": ".strip-toggle",
  };
  const parts = Object.keys(stops).filter((part) => document.querySelector(stops[part])?.offsetParent);
  const at = parts.findIndex((part) => document.activeElement.closest(part));
  return document.querySelector(stops[parts.at((at < 0 ? Math.min(step, 0) : at + step) % parts.length)]);
}

document.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || document.querySelector("dialog:modal")) return;
  if (event.key === "F6") {
    event.preventDefault();
    nextPart(event.shiftKey ? -1 : 1).focus();
  } else if (event.key === "Escape" && byId("bench").hasAttribute("data-open")) {
    setOpen("bench", false);
    document.querySelector("[data-toggle=bench]").focus();
  }
});
// A phone has its picker in the drawer, and requests read the one in the top bar.
document.addEventListener("change", ({ target }) => {
  if (!target.matches("[data-environment]")) return;
  for (const picker of document.querySelectorAll("[data-environment]")) picker.value = target.value;
  setQuery("env", target.value);
});

document.addEventListener("navigated", () => setOpen("bench", false));
// A comparison is about the rules as they were when it was made.
document.addEventListener("draft-changed", () => byId("comparison")?.replaceChildren());

document.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target.id === "comparison") target.scrollIntoView({ block: "start" });
  if (target.id !== "side") return;
  showPanel(target.dataset.panel === "whatif" ? "result" : target.dataset.panel);
});
document.addEventListener("htmx:afterRequest", ({ detail: { requestConfig, successful } }) => {
  if (successful && requestConfig.elt.id === "run-all" && !byId("runner")) byId("panes").dataset.front = "side";
  if (!successful || !requestConfig.elt.matches("[data-accepts]")) return;
  reloadWork();
  byId("run-case")?.click();
});
