// Classes' names on the map, so that one within a few pixels is still found.

import { $, element } from "./dom.js";
import { geometry, moves } from "./map.js";
import { same, state, watch } from "./state.js";

const GAPS = [7, 22];
const CORNERS = [[1, -1], [1, 1], [-1, -1], [-1, 1]];

const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

/** The first corner around the point where the name fits in the frame and covers nothing taken. */
function freeBox([x, y], width, height, frame, taken) {
  const boxes = GAPS.flatMap((gap) =>
    CORNERS.map(([across, down]) => {
      const [left, top] = [across > 0 ? x + 7 : x - 7 - width, down > 0 ? y + gap : y - gap - height];
      return { left, top, right: left + width, bottom: top + height };
    }),
  );
  const fits = (box) => frame.contains(box.left, box.top) && frame.contains(box.right, box.bottom);
  return boxes.find((box) => fits(box) && !taken.some((other) => overlap(box, other)));
}

function writeNames() {
  const [layer, map, { legend }] = [$("#names"), geometry(), state];
  layer.replaceChildren();
  if (!map || !state.look.names || !same(legend?.axes, state.axes)) return;
  const hidden = state.hidden[legend.column] ?? [];
  const named = legend.key.entries
    .filter(({ place, code }) => place && !hidden.includes(code))
    .map((entry) => ({ ...entry, point: map.toScreen(entry.place) }))
    .filter(({ point }) => map.box.contains(...point));
  const taken = named.map(({ point: [x, y] }) => ({ left: x - 6, right: x + 6, top: y - 6, bottom: y + 6 }));
  const tags = named.map(({ label, colour }) => element("span", { style: { borderColor: colour } }, label));
  layer.append(...tags);
  const sizes = tags.map((tag) => [tag.offsetWidth, tag.offsetHeight]);
  named.forEach(({ point }, index) => {
    const box = freeBox(point, ...sizes[index], map.box, taken);
    if (!box) return tags[index].remove();
    taken.push(box);
    Object.assign(tags[index].style, { left: `${box.left}px`, top: `${box.top}px` });
  });
}

let frameRequest;
moves.addEventListener("move", () => {
  cancelAnimationFrame(frameRequest);
  frameRequest = requestAnimationFrame(writeNames);
});
watch(["legend", "look", "hidden"], writeNames);
