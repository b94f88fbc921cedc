// Tiles are moved by dragging their grip, or with the arrow keys on it.
import { postJson } from "../lib/http.js";
import { on } from "../lib/ui.js";

const STEPS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };
const grid = document.getElementById("tiles");
const tiles = () => [...(grid?.children ?? [])];
let stored = tiles();
let saving = Promise.resolve();

// The others move, never the tile, which so keeps the focus and the pointer.
function put(tile, place) {
  const [all, from] = [tiles(), tiles().indexOf(tile)];
  if (place > from) tile.before(...all.slice(from + 1, place + 1));
  else if (place >= 0) tile.after(...all.slice(place, from));
}

function save(tile) {
  const [order, before] = [tiles(), tile.nextElementSibling?.id];
  document.getElementById("moved").textContent = `Place ${order.indexOf(tile) + 1} of ${order.length}`;
  const send = async () => {
    try {
      await postJson(tile.dataset.move, { before });
      stored = order;
    } catch (error) {
      if (saving === mine) grid.append(...stored);
      throw error;
    }
  };
  const mine = (saving = saving.then(send, send)); // In order, so that the last move wins.
}

on("keydown", ".tile-grip", (event, grip) => {
  if (!(event.key in STEPS)) return;
  event.preventDefault();
  const tile = grip.closest(".tile");
  put(tile, tiles().indexOf(tile) + STEPS[event.key]);
  grip.scrollIntoView({ block: "nearest" });
  save(tile);
});

on("pointerdown", ".tile-grip", (event, grip) => {
  const tile = grip.closest(".tile");
  // A larger tile can still be under the pointer after it has made way, and must not swap back.
  let passed = tile;
  grip.setPointerCapture(event.pointerId);
  tile.classList.add("is-moving");
  grip.onpointermove = ({ clientX, clientY }) => {
    const under = document.elementFromPoint(clientX, clientY)?.closest(".tile");
    if (!under || under === passed) return;
    passed = under;
    put(tile, tiles().indexOf(under));
    under.scrollIntoView({ block: "nearest" });
  };
  grip.onlostpointercapture = () => {
    grip.onpointermove = null;
    tile.classList.remove("is-moving");
    save(tile);
  };
});
