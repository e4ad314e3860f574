// Files dropped on a page, or picked, go to the import dialog, which previews them.
import { toast } from "./toast.js";

const SHEETS = /\.(csv|tsv|xls[xm]|zip)$/i;
const MOST_WALKED = 5000;
const byId = (id) => document.getElementById(id);
const openForm = () => document.querySelector("dialog[open] > #import");
const isHidden = (path) => path.split("/").some((part) => part.startsWith("."));

/** What was drawn for other files must not stay, with its button, beside these. */
function forgetPreview(form) {
  htmx.trigger(form, "htmx:abort");
  form.querySelector(".import-found")?.remove();
  form.querySelector(".dialog-foot .hint")?.remove();
  form.querySelector(".dialog-foot .primary").disabled = true;
  form.querySelector("#import-now")?.removeAttribute("id");
  form.parentElement.querySelector(".toasts")?.remove();
}

function refusal(form, chosen) {
  const { mostBytes, mostFiles } = form.dataset;
  if (!chosen.length) return "There are no files in that.";
  if (chosen.length > mostFiles) return `An upload may be up to ${mostFiles} files. Zip the folder first.`;
  if (chosen.reduce((sum, [, file]) => sum + file.size, 0) <= mostBytes) return null;
  return `An upload may be up to ${mostBytes / 2 ** 20} MB. Import it in parts, or use casewright import and then casewright upload.`;
}

/** `chosen` holds each file's path and the file. */
function preview(form, chosen) {
  forgetPreview(form);
  const refused = refusal(form, chosen);
  const kept = refused ? [] : chosen;
  const paths = kept.map(([path]) => path);
  const transfer = new DataTransfer();
  for (const [, file] of kept) transfer.items.add(file);
  byId("import-files").files = transfer.files;
  form.elements.paths.value = JSON.stringify(paths);
  const more = paths.length > 3 ? ` and ${paths.length - 3} more` : "";
  byId("import-chosen").textContent = paths.slice(0, 3).join(", ") + more || "Drop files or a folder here";
  const hasSheets = paths.some((path) => SHEETS.test(path));
  for (const id of ["import-target", "import-sheets"]) byId(id)?.toggleAttribute("hidden", !hasSheets);
  if (refused) toast(refused, "bad");
  else htmx.trigger(form, "chosen");
}

async function walk(entry, found) {
  if (found.length > MOST_WALKED) return;
  if (entry.isFile) {
    found.push([entry.fullPath.slice(1), await new Promise((...ends) => entry.file(...ends))]);
    return;
  }
  const reader = entry.createReader();
  // A folder is read in batches, until an empty one.
  for (let batch; (batch = await new Promise((...ends) => reader.readEntries(...ends))).length;) {
    for (const each of batch) if (!isHidden(each.name)) await walk(each, found);
  }
}

async function dropped(transfer) {
  // The items are gone once the event has been handled.
  const items = [...transfer.items].filter((item) => item.kind === "file")
    .map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  const found = [];
  for (const [entry, file] of items) {
    if (entry?.isDirectory) await walk(entry, found);
    else found.push([file.name, file]);
  }
  return found;
}

const takes = (event) => byId("drop-target") && event.dataTransfer?.types.includes("Files");
const isCovered = () => !openForm() && document.querySelector("dialog:modal");

function showTarget(shown) {
  const target = byId("drop-target");
  const words = target.querySelector("template");
  words?.replaceWith(words.content);
  target.hidden = !shown || Boolean(openForm());
  openForm()?.classList.toggle("dropping", shown);
}

// While capturing, so that the YAML editor does not paste a dropped file into itself.
document.addEventListener("dragover", (event) => {
  if (!takes(event)) return;
  event.preventDefault();
  event.stopPropagation();
  event.dataTransfer.dropEffect = isCovered() ? "none" : "copy";
  showTarget(!isCovered());
}, true);

document.addEventListener("dragleave", (event) => {
  if (takes(event) && !event.relatedTarget) showTarget(false);
}, true);

document.addEventListener("drop", async (event) => {
  if (!takes(event)) return;
  event.preventDefault();
  event.stopPropagation();
  showTarget(false);
  if (isCovered()) return;
  const chosen = await dropped(event.dataTransfer).catch(() => null);
  if (!chosen) return toast("That folder could not be read. Zip it, and drop the zip.", "bad");
  if (!openForm()) await htmx.ajax("GET", byId("drop-target").dataset.url, "#modal");
  if (openForm()) preview(openForm(), chosen);
}, true);

document.addEventListener("click", ({ target }) => {
  const picker = byId(target.closest("#import [data-pick]")?.dataset.pick);
  picker?.click();
});

// Enter in the dialog's one text field would send the form as a page.
document.addEventListener("submit", (event) => {
  if (event.target.id === "import") event.preventDefault();
});

document.addEventListener("change", ({ target }) => {
  const form = target.closest("form#import");
  if (!form) return;
  if (target.type !== "file") {
    forgetPreview(form);
    htmx.trigger(form, "chosen");
    return;
  }
  const chosen = [...target.files].map((file) => [file.webkitRelativePath || file.name, file]);
  if (target.webkitdirectory) target.value = "";
  preview(form, chosen.filter(([path]) => !isHidden(path.slice(path.indexOf("/") + 1))));
});
