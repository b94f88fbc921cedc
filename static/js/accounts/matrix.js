// A broad permission includes its column of the grid, which is then shown as ticked.
for (const broad of document.querySelectorAll(".matrix-choice input")) {
  const cells = [...document.querySelectorAll(`[data-within="${CSS.escape(broad.value)}"]`)];
  const locked = new Set(cells.filter((cell) => cell.disabled));
  let chosen = new Set(cells.filter((cell) => cell.checked));
  const show = () => {
    for (const cell of cells) {
      cell.checked = broad.checked || chosen.has(cell);
      cell.disabled = broad.checked || locked.has(cell);
    }
  };
  broad.addEventListener("change", () => {
    if (broad.checked) chosen = new Set(cells.filter((cell) => cell.checked));
    show();
  });
  show();
}
