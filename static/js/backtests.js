// What if over a dataset: which half of the panel is on show, and files that are chosen or dropped.
import { refresh } from "./live.js";
import { setQuery } from "./navigation.js";
import { toast } from "./toast.js";

const zoneOf = ({ target, dataTransfer }) => dataTransfer?.types.includes("Files") && target.closest?.("#whatif-dataset");

function upload(picker) {
  const { mostBytes } = picker.form.dataset;
  if (!picker.files.length) return;
  if (picker.files[0].size <= mostBytes) return picker.form.requestSubmit();
  picker.value = "";
  toast(`A dataset may be up to ${mostBytes / 2 ** 20} MB on this server. Split it, or back-test it on a folder with casewright what-if --rows.`, "bad");
}

document.addEventListener("change", ({ target }) => {
  if (target.id === "dataset-file") upload(target);
  if (!target.matches("[data-over]")) return;
  setQuery("over", target.value);
  refresh();
});
// A run in the Runner draws the panel afresh, with that run on show.
document.addEventListener("htmx:afterSwap", ({ target }) => target.id === "side" && setQuery("over", ""));

// The form can fill the pane, and the result would come below it, out of sight.
document.addEventListener("htmx:afterSettle", ({ detail: { requestConfig, xhr } }) => {
  if (requestConfig?.elt.id !== "backtest-form" || xhr.status !== 200) return;
  document.getElementById("backtest-form")?.scrollIntoView({ block: "start" });
});

// On the window, which hears of it before the page would offer to import the file.
for (const name of ["dragover", "dragleave", "drop"]) {
  addEventListener(name, (event) => {
    const zone = zoneOf(event);
    if (!zone) return;
    event.preventDefault();
    event.stopPropagation();
    document.getElementById("drop-target")?.toggleAttribute("hidden", true);
    zone.classList.toggle("dropping", name === "dragover");
    const picker = zone.querySelector("#dataset-file");
    if (name !== "drop" || !picker) return;
    if (event.dataTransfer.files.length !== 1) return toast("Drop one file at a time.", "bad");
    picker.files = event.dataTransfer.files;
    upload(picker);
  }, true);
}
