// A grid moves like a spreadsheet: Enter and the arrows go up and down, and a block can be pasted.
import { toast } from "../js/toast.js";

function cellAt(from, down, across = 0) {
  const cell = from.closest("td, th");
  const row = cell.closest("table").rows[cell.parentElement.rowIndex + down];
  return row?.cells[cell.cellIndex + across]?.querySelector("input, textarea");
}

document.addEventListener("keydown", (event) => {
  const { target, key, shiftKey } = event;
  if (!target.matches?.(".sheet td > :is(input, .sheet-long)") || event.ctrlKey || event.metaKey) return;
  const down = { ArrowDown: 1, ArrowUp: -1, Enter: shiftKey ? -1 : 1 }[key];
  if (!down) return;
  event.preventDefault();
  const next = cellAt(target, down);
  next?.focus();
  next?.select();
});

document.addEventListener("paste", (event) => {
  const { target } = event;
  if (!target.matches?.(".sheet :is(input, .sheet-long):not([readonly])")) return;
  const rows = event.clipboardData.getData("text/plain").replace(/\r?\n$/, "").split(/\r?\n/).map((row) => row.split("\t"));
  if (rows.length === 1 && rows[0].length === 1) return;
  event.preventDefault();
  const pairs = rows.flatMap((row, down) => row.map((value, across) => [cellAt(target, down, across), value]));
  if (pairs.some(([cell]) => !cell)) {
    toast("That block does not fit here. Add rows or columns first, or paste it in the CSV view.", "bad");
    return;
  }
  for (const [cell, value] of pairs) {
    cell.value = value;
    cell.dispatchEvent(new Event("input", { bubbles: true }));
  }
});
