// Adding and removing the rows of a scenario form: keys, list items and mocks.
import { toast } from "./toast.js";
import { navigate } from "./navigation.js";

const FIELD = "input:not([type=hidden], [type=radio]), textarea, select";
// Parts that were added before a reload come back with their numbers.
let copies = Date.now();

const edited = (element) => element.dispatchEvent(new Event("input", { bubbles: true }));

/** Adds a copy of the template that follows `button`, and returns it. */
function addPart(button) {
  const list = button.closest("[data-parts]").querySelector(":scope > [data-list]");
  list.insertAdjacentHTML("beforeend", button.nextElementSibling.innerHTML.replaceAll("__new__", `new${++copies}`));
  const part = list.lastElementChild;
  // A person's answer has no declared outputs, so there would be nothing to type in.
  if (button.dataset.mock?.startsWith("human:")) addPart(part.querySelector("[data-add-key]"));
  (part.querySelector(FIELD) ?? part.querySelector("input:checked"))?.focus();
  edited(list);
  return part;
}

function removePart(button) {
  const parts = button.closest("[data-parts]");
  const part = button.closest("[data-part]");
  const holder = part.parentElement;
  part.remove();
  [...parts.querySelectorAll("[data-add-part]")].at(-1)?.focus();
  edited(holder);
}

async function supplyMock(button) {
  const { supplyMock: wanted, question, answer } = button.dataset;
  const form = button.closest("#comparison") ? "#whatif" : "#work";
  const find = () => [...document.querySelectorAll(`${form} [data-mock]`)].find(
    ({ dataset }) => dataset.mock === wanted && (!dataset.question || dataset.question === question),
  );
  if (!find()) {
    const chosen = new URLSearchParams(location.search).get("case") ?? "";
    await navigate(`?${new URLSearchParams({ tab: "tests", case: chosen })}`);
  }
  if (!find()) return toast("This case has no form to add a mock to. Add it to the case's YAML.", "bad");
  if (form === "#work") document.getElementById("panes").dataset.front = "work";
  const fold = find().closest("details");
  if (fold) fold.open = true;
  const part = addPart(find());
  if (!answer) return;
  part.querySelector(`[value=${answer}]`).checked = true;
  if (fold) return;
  document.querySelector(form === "#work" ? "[data-run=preferred]" : "#compare")?.click();
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.matches("[data-add-part]")) addPart(button);
  else if (button?.matches("[data-remove-part]")) removePart(button);
  else if (button?.matches("[data-supply-mock]")) supplyMock(button);
});

// A run is saved with the mocks that answered it, so one that was typed since is tried first.
document.addEventListener("input", ({ target }) => {
  if (target.closest("[data-mocks]")) target.closest("#runner, #whatif")?.toggleAttribute("data-untried", true);
});
document.addEventListener("click", (event) => {
  const dialog = event.target.closest("[data-open-dialog]")?.dataset.openDialog;
  const form = document.getElementById({ "save-run": "runner", "save-modified": "whatif" }[dialog]);
  if (!form?.hasAttribute("data-untried")) return;
  event.stopPropagation();
  form.dataset.thenOpen = dialog;
  form.requestSubmit();
}, true);
document.addEventListener("htmx:afterRequest", ({ detail: { requestConfig: { elt }, successful } }) => {
  if (!elt.matches("#runner, #whatif")) return;
  const { thenOpen } = elt.dataset;
  delete elt.dataset.thenOpen;
  if (!successful) return;
  delete elt.dataset.untried;
  document.getElementById(thenOpen)?.showModal();
});

document.addEventListener("input", ({ target }) => {
  if (!target.matches("#whatif .input")) return;
  const drawn = target.options ? [...target.options].find((each) => each.defaultSelected)?.value : target.defaultValue;
  target.toggleAttribute("data-changed", target.value !== (drawn ?? ""));
});
