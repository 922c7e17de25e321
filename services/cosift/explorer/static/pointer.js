// Details of the sequence under the pointer. A click opens it.

import { guarded } from "./activity.js";
import { $ } from "./dom.js";
import { currentView, geometry, moves } from "./map.js";
import { details, showRecord } from "./record.js";
import { ask } from "./server.js";

const REST_MS = 120;
const DRAG_PIXELS = 4;
const OFFSET = 14;
const [map, tip] = [$("#map"), $("#tip")];
let resting;
let turn = 0;
let pressedAt = null;

function placeOf(event) {
  const { left, top } = map.getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}

async function recordAt(place) {
  const shape = geometry();
  return shape?.box.contains(...place) ? ask("pointed", { view: currentView(), at: shape.fromScreen(place) }) : null;
}

function hideTip() {
  clearTimeout(resting);
  turn += 1;
  tip.hidden = true;
}

async function showTip([x, y]) {
  const own = turn;
  // A tip is not worth an error message: whatever is wrong will show in the next redraw.
  const record = await recordAt([x, y]).catch(() => null);
  if (!record || own !== turn) return;
  tip.replaceChildren(...details(record));
  tip.hidden = false;
  const left = x + OFFSET + tip.offsetWidth > map.clientWidth ? x - OFFSET - tip.offsetWidth : x + OFFSET;
  const top = Math.max(Math.min(y + OFFSET, map.clientHeight - tip.offsetHeight), 0);
  Object.assign(tip.style, { left: `${left}px`, top: `${top}px` });
}

const open = guarded(async (place) => {
  const record = await recordAt(place);
  if (record) showRecord(record);
});

map.addEventListener("pointermove", (event) => {
  hideTip();
  const place = placeOf(event);
  if (pressedAt && Math.hypot(place[0] - pressedAt[0], place[1] - pressedAt[1]) > DRAG_PIXELS) pressedAt = null;
  if (!event.buttons) resting = setTimeout(showTip, REST_MS, place);
}, true);
map.addEventListener("pointerdown", (event) => (pressedAt = event.button ? null : placeOf(event)), true);
map.addEventListener("pointerup", () => {
  if (pressedAt) open(pressedAt);
  pressedAt = null;
}, true);
map.addEventListener("pointerleave", hideTip);
moves.addEventListener("move", hideTip);
