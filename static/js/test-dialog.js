// The test dialog, and the way to it from a suggestion. Nothing here executes anything.
import { mayLeave } from "./edits.js";
import { navigate, setQuery } from "./navigation.js";

const byId = (id) => document.getElementById(id);
const query = () => new URLSearchParams(location.search);

function openDialog(suggestion) {
  const asked = new URLSearchParams({ suggestion, env: byId("environment")?.value ?? "" });
  htmx.ajax("GET", `${byId("bench").dataset.testDialog}?${asked}`, { source: "#modal", target: "#modal" });
}

document.addEventListener("open-suggestion", async ({ detail: { url, id } }) => {
  if (url !== location.pathname) return navigate(`${url}?suggestion=${id}`);
  if (!(await mayLeave())) return;
  if (query().has("case")) await navigate(url);
  openDialog(id);
});

// What is on show below the fields came from their earlier values.
document.addEventListener("input", ({ target }) => {
  if (target.closest("#test-fields")) byId("test-outcome").replaceChildren();
  if (target.id === "typed-name") byId("run-for-real").disabled = target.value.trim() !== target.dataset.mustBe;
});

document.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target.id === "test-outcome") target.scrollIntoView({ block: "end" });
});
document.addEventListener("close", ({ target }) => target.id === "test-dialog" && target.remove(), true);

const arrivedWith = query().get("suggestion");
if (arrivedWith) {
  setQuery("suggestion", "");
  openDialog(arrivedWith);
}
