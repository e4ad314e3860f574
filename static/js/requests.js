// Every request carries the CSRF token, and none fails in silence.
import { toast } from "./toast.js";

// For what only reads. writes.js finds out what became of a write.
const OFFLINE = "The server cannot be reached. Try again in a moment.";

export function csrfToken() {
  // The cookie outlives a sign-in in another tab; the page's own copy does not.
  return document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1]
    ?? document.querySelector("meta[name=csrf-token]").content;
}

function explain(status, type, text) {
  const readable = type?.startsWith("text/plain") && text;
  return readable || `The server refused that request (${status}). Reload the page and try again.`;
}

/** The text of a GET, or null after showing why not. `quiet` is for refreshes nobody asked for. */
export async function load(url, { quiet = false, headers = {} } = {}) {
  try {
    const response = await fetch(url, { headers: { "HX-Request": "true", ...headers }, cache: "no-store" });
    const text = await response.text();
    if (response.ok) return text;
    toast(explain(response.status, response.headers.get("Content-Type"), text), "bad");
  } catch {
    if (!quiet) toast(OFFLINE, "bad");
  }
  return null;
}

document.addEventListener("htmx:configRequest", ({ detail }) => {
  detail.headers["X-CSRFToken"] = csrfToken();
});
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  const { status } = detail.xhr;
  const html = detail.xhr.getResponseHeader("Content-Type")?.startsWith("text/html");
  // A form that comes back with its faults marked is an answer, not a failure.
  if (html && (status === 409 || status === 422)) Object.assign(detail, { shouldSwap: true, isError: false });
});
document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  toast(explain(xhr.status, xhr.getResponseHeader("Content-Type"), xhr.responseText), "bad");
});
for (const name of ["htmx:sendError", "htmx:timeout"]) {
  document.addEventListener(name, () => toast(OFFLINE, "bad"));
}
