// One press counts once: not twice for a double click, and not never for coming early.
// This is the one script that loads before the page is drawn, so it is no module and imports nothing.
(() => {
  const DOUBLE_MS = 400;
  const early = new Map();
  let isReady = false;
  let last = { wrote: false };

  const formOf = (button) => (button?.type === "submit" ? button.form : null);
  const senderOf = (button) => (button?.matches("[hx-post]") ? button : formOf(button));
  const isPlain = (sender) => sender?.matches("form[method], form[action]") && !sender.matches("[hx-post]");
  const writes = (button) => Boolean(
    senderOf(button)?.matches("[hx-post], [method=post], [method=dialog], [data-editor]"),
  );
  // An editor puts its requests in a queue, and a preview replaces its last one.
  const isBusy = (sender) => sender?.matches("[hx-post].htmx-request:not([hx-sync$=':replace'])");

  function swallow(event) {
    event.preventDefault();
    event.stopImmediatePropagation();
  }

  function isSecondHalf(event, button) {
    // The first half may have closed a dialog or removed a row, so the second lands on anything.
    if (event.detail > 1) return last.wrote || writes(button);
    // Keys and fingers are not counted for us.
    const isUncounted = event.isTrusted && (event.detail === 0 || event.pointerType === "touch");
    return isUncounted && last.wrote && button === last.button && event.timeStamp - last.at < DOUBLE_MS;
  }

  addEventListener("click", (event) => {
    const button = event.target.closest?.("button");
    const sender = senderOf(button);
    if (isSecondHalf(event, button) || (isReady && isBusy(sender))) return swallow(event);
    if (event.isTrusted) last = { button, wrote: writes(button), at: event.timeStamp };
    if (isReady || !button || isPlain(sender)) return;
    swallow(event);
    // Of Approve and then Reject, the later one is meant.
    early.set(sender ?? button, () => button.click());
  }, true);

  addEventListener("submit", (event) => {
    const form = event.target;
    if (isReady || !form.matches("[hx-post], [hx-get], [data-editor]")) return;
    // The browser would put the form's values into the address, and send nothing.
    swallow(event);
    early.set(form, () => form.requestSubmit());
  }, true);

  addEventListener("input", () => (last = { wrote: false }), true);
  addEventListener("keydown", (event) => {
    const isNewLine = event.target.matches?.("textarea") && !event.ctrlKey && !event.metaKey;
    if (event.repeat && event.key === "Enter" && !isNewLine) swallow(event);
  }, true);

  // On the window, so that it comes after htmx's listener on the document.
  addEventListener("DOMContentLoaded", () => {
    isReady = Boolean(window.htmx);
    if (!isReady) return document.getElementById("no-scripts").removeAttribute("hidden");
    for (const press of early.values()) press();
  });
})();
