// A grid moves like a spreadsheet: Enter and the arrows go up and down, and a block can be pasted.

function cellAt(from, down) {
  const cell = from.closest("td, th");
  const row = cell.closest("table").rows[cell.parentElement.rowIndex + down];
  return row?.cells[cell.cellIndex]?.querySelector("input, textarea");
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
  const block = event.clipboardData.getData("text/plain");
  if (!/[\t\r\n]/.test(block.replace(/\r?\n$/, ""))) return;
  event.preventDefault();
  // The server places it, since it may reach past this page of rows, or past the last.
  target.dispatchEvent(new Event("input", { bubbles: true }));
  target.form.send(`${target.name.replace("cell", "paste")} ${block}`);
});
