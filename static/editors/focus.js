// Where the focus goes after an editor is drawn again.
const FIELDS = "input:not([type=hidden], [type=checkbox]), select, textarea";

function isBlank(field) {
  return !field.value && !field.closest(".f-fields");
}

/** Finds, after a redraw, the field that stands where this one does. Fields can share a name. */
export function twinOf(form, field) {
  const namesakes = () => [...form.elements].filter((each) => each.name === field.name);
  const position = namesakes().indexOf(field);
  return () => namesakes()[position];
}

/** Notes the focus before a redraw. The result puts it where the person will go on from. */
export function remember(form, command, button, thenFocus) {
  const active = form.contains(document.activeElement) ? document.activeElement : null;
  const { selectionStart, selectionEnd } = active ?? {};
  const known = new Set([...form.querySelectorAll(FIELDS)].map((field) => field.name));
  const sheet = form.querySelector(".sheet-scroll");
  const scroll = sheet && { left: sheet.scrollLeft, top: command.startsWith("page") ? 0 : sheet.scrollTop };
  const menu = button?.closest("details")?.querySelector("summary").id;
  const twin = active?.name ? twinOf(form, active) : null;
  const movedOn = active?.matches(FIELDS) && button;

  return () => {
    if (scroll) form.querySelector(".sheet-scroll")?.scrollTo(scroll);
    const urgent = form.querySelector("[data-clash], [aria-invalid=true]");
    if (urgent) return urgent.focus();
    if (button && !movedOn && command.startsWith("open ")) {
      form.querySelector("[data-opened]")?.scrollIntoView({ block: "nearest" });
    }
    const fresh = [...form.querySelectorAll(FIELDS)].filter((field) => !known.has(field.name));
    const added = !movedOn && button && firstToFill(form, command, fresh);
    if (added) {
      added.closest("[data-opened]")?.scrollIntoView({ block: "nearest" });
      added.focus();
      return added.select?.();
    }
    const ids = movedOn || !button ? [active?.id] : [thenFocus, button.id, menu];
    const same = ids.map((id) => id && document.getElementById(id)).find(Boolean) ?? twin?.();
    const next = same || (button && form.querySelector("[data-opened] button, #save-draft, #view-form"));
    if (!next) return;
    next.focus({ preventScroll: true });
    if (next.name === active?.name && selectionStart != null) next.setSelectionRange?.(selectionStart, selectionEnd);
  };
}

function firstToFill(form, command, fresh) {
  if (/^(add-rule|duplicate \d+)$/.test(command)) return document.getElementById("rule.name:value");
  if (/^add-(invariant|entry)$/.test(command)) return form.querySelector("[data-opened] input");
  if (command === "add-row") return form.querySelector("tbody tr:last-child td > *");
  if (command === "add-column") return fresh[0];
  return command.includes(":add") && (fresh.find(isBlank) ?? fresh[0]);
}
