// Every write acts once. Each carries a token of its own, and when its reply is lost the page asks
// the server for that reply (workbench/web/once.py). To htmx it is all one slow request.
import { csrfToken } from "./requests.js";
import { toast } from "./toast.js";
import { confirmed, press, wordsOf } from "./widgets.js";

const PAUSES_MS = [0, 500, 1000, 2000, 3000];
// A connection can die without a word.
const SILENCE_MS = 60000;
// Well within the time for which the server keeps a receipt.
const ASKING_MS = 24 * 3600 * 1000;
const DISK_FULL = 507;
const NOTE = "write ";
const FINDING_OUT = "The server cannot be reached, so it is not known whether that was done. This page keeps asking, and will not do it twice.";
const NEVER_KNOWN = "It is not known whether that was done. Check before you do it again.";

// By what they send: the writes that await their reply, and those that may or may not have acted.
const underWay = new Set();
const inDoubt = new Set();

const newToken = () => [...crypto.getRandomValues(new Uint8Array(16))]
  .map((byte) => byte.toString(16).padStart(2, "0")).join("");
const outcomeOf = (xhr) => xhr.getResponseHeader("X-Write-Outcome");

/** A proxy may answer in the server's place. Only a refusal of the write itself is believed. */
function isLost(xhr, hasAsked) {
  if (outcomeOf(xhr)) return outcomeOf(xhr) === "pending";
  return xhr.status !== DISK_FULL && (hasAsked || xhr.status === 0 || xhr.status === 408 || xhr.status >= 500);
}

function contentOf({ path, formData }) {
  const values = [...formData].map(([name, value]) => [name, value instanceof File ? [value.name, value.size] : value]);
  return JSON.stringify([path, values]);
}

function ask(xhr, token) {
  xhr.open("POST", "/what-happened");
  const headers = { "HX-Request": "true", "X-CSRFToken": csrfToken(), "X-Write-Token": token };
  for (const header of Object.entries(headers)) xhr.setRequestHeader(...header);
  xhr.timeout = SILENCE_MS;
  xhr.send();
}

/** Calls `ended` once: with true when `xhr` holds the write's reply, or with false on giving up. */
function follow(xhr, write, ended) {
  let asked = 0;
  let notice;
  let timer;
  const end = (isAnswered) => {
    notice?.remove();
    sessionStorage.removeItem(NOTE + write.token);
    ended(isAnswered);
  };
  const again = () => {
    asked += 1;
    if (Date.now() - write.at > ASKING_MS) end(false);
    else ask(xhr, write.token);
  };
  xhr.onload = xhr.onerror = xhr.ontimeout = () => {
    clearTimeout(timer);
    if (!isLost(xhr, asked > 0)) return end(true);
    if (asked && !notice && !outcomeOf(xhr)) {
      notice = toast(FINDING_OUT, "bad");
      // So that the next page goes on asking, if this one is reloaded.
      sessionStorage.setItem(NOTE + write.token, JSON.stringify(write));
    }
    timer = setTimeout(again, PAUSES_MS[asked] ?? PAUSES_MS.at(-1));
  };
  xhr.upload.onload = () => (timer = setTimeout(() => xhr.readyState === xhr.OPENED && again(), SILENCE_MS));
  xhr.addEventListener("abort", () => {
    clearTimeout(timer);
    notice?.remove();
  });
}

/** htmx raises an answer's events on its button, which a live refresh may have taken away by now. */
function tellThePage(xhr) {
  const raise = (name, detail) => document.body.dispatchEvent(new CustomEvent(name, { bubbles: true, detail }));
  const named = xhr.getResponseHeader("HX-Trigger") ?? "{}";
  for (const [name, detail] of Object.entries(named.startsWith("{") ? JSON.parse(named) : { [named]: {} })) raise(name, detail);
  if (xhr.status >= 400) raise("htmx:responseError", { xhr });
}

async function askBeforeRepeating(content, elt, submitter) {
  if (!(await confirmed("This may have been done already. Do it again?", "Do it again"))) return;
  inDoubt.delete(content);
  press(elt, submitter);
}

document.addEventListener("htmx:beforeRequest", (event) => {
  const { xhr, requestConfig } = event.detail;
  const { elt, verb, triggeringEvent } = requestConfig;
  // A hidden element sends what nobody pressed for, and sends it again in its own time.
  if (verb === "get" || elt.hidden || event.defaultPrevented) return;
  const content = contentOf(requestConfig);
  const submitter = triggeringEvent?.submitter;
  if (underWay.has(content) || inDoubt.has(content)) {
    event.preventDefault();
    if (inDoubt.has(content)) askBeforeRepeating(content, elt, submitter);
    return;
  }
  const write = { token: newToken(), at: Date.now(), words: wordsOf(submitter ?? elt) };
  const { onload, onabort } = xhr;
  const [address, isInDialog] = [location.href, Boolean(elt.closest("dialog"))];
  xhr.setRequestHeader("X-Write-Token", write.token);
  underWay.add(content);
  xhr.addEventListener("abort", () => underWay.delete(content));
  follow(xhr, write, (isAnswered) => {
    // The page that this leads to is still to come, and until then the button is on show.
    if (!xhr.getResponseHeader("HX-Redirect")) underWay.delete(content);
    if (!isAnswered || outcomeOf(xhr) === "unknown") inDoubt.add(content);
    // Not if the person has moved on: to another page, or out of the dialog.
    if (isAnswered && !elt.isConnected && location.href === address && !isInDialog) tellThePage(xhr);
    if (isAnswered) return onload();
    onabort();
    toast(NEVER_KNOWN, "bad");
  });
});
addEventListener("pageshow", ({ persisted }) => persisted && underWay.clear());

for (const name of Object.keys(sessionStorage).filter((each) => each.startsWith(NOTE))) {
  const write = JSON.parse(sessionStorage.getItem(name));
  const xhr = new XMLHttpRequest();
  follow(xhr, write, (isAnswered) => {
    const about = `Before this page was loaded, you pressed “${write.words}”.`;
    if (isAnswered && xhr.status < 300) return toast(`${about} The server got it, so there is no need to press it again.`, "bad");
    const isSaid = isAnswered && xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
    toast(`${about} ${isSaid ? xhr.responseText : isAnswered ? "The server refused it." : NEVER_KNOWN}`, "bad");
  });
  // Begins as a reply that was lost.
  xhr.onerror();
}
