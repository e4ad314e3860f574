// The chat: Enter sends, the newest turn stays in view, and no message is lost to a failure.
import { setQuery } from "./navigation.js";

const byId = (id) => document.getElementById(id);
let sent = "";
let addressed = null;

function toTheEnd() {
  if (byId("chat-log")?.dataset.chat || sent) byId("work").scrollTop = byId("work").scrollHeight;
}

document.addEventListener("keydown", (event) => {
  const presses = event.target.closest?.("[data-enter-presses]")?.dataset.enterPresses;
  if (!presses || event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  byId(presses).click();
});

document.addEventListener("input", ({ target }) => {
  if (!target.closest("#chat-setup, [data-environment]") || !byId("afresh")) return;
  byId("chat").elements.afresh.value = "yes";
  byId("afresh").hidden = false;
});

document.addEventListener("htmx:beforeSend", ({ detail: { elt, requestConfig } }) => {
  if (elt.id !== "chat") return;
  sent = requestConfig.formData.get("do") === "say" ? byId("message").value : "";
  if (sent) byId("message").value = "";
  // So that a reload finds the turn, even in a conversation that this message begins.
  addressed = new URLSearchParams(location.search).get("chat");
  setQuery("chat", sent && !byId("afresh")?.hidden ? "latest" : byId("chat-log").dataset.chat);
  byId("pending").textContent = sent;
  byId("pending").hidden = !sent;
  byId("chat-setup").open = false;
  toTheEnd();
});

document.addEventListener("htmx:afterRequest", ({ detail: { requestConfig, successful, xhr } }) => {
  if (requestConfig.elt.id !== "chat" || !requestConfig.elt.isConnected) return;
  if (!successful || byId("unsaid")) byId("message").value ||= sent;
  sent = "";
  // With no status it was cut off, as by a reload, and may well be going on.
  if (!successful && xhr.status) setQuery("chat", addressed);
  if (!successful) return;
  setQuery("chat", byId("chat-log").dataset.chat);
  (document.querySelector("#chat-log .waiting .input") ?? byId("message")).focus({ preventScroll: true });
  toTheEnd();
});

document.addEventListener("navigated", toTheEnd);
toTheEnd();
