// A range for each measure.

import { notify } from "./activity.js";
import { $, element, numberIn } from "./dom.js";
import { isFiltered, same, setRange, state, titleOf, update, watch } from "./state.js";

const ENDS = ["min", "max"];
let inputsOf = {};

export function rangeInputs(describe, onchange) {
  return ENDS.map((end) =>
    element("input", { type: "number", step: "any", placeholder: end, ariaLabel: describe(end), onchange }),
  );
}

function change(column) {
  const [low, high] = inputsOf[column].map(numberIn);
  if (low !== null && high !== null && low > high) return notify(`${titleOf(column)}: min is above max.`);
  $("#notice").hidden = true;
  setRange(column, low, high);
}

watch(["run"], () => {
  const { measures } = state.run;
  if (same(measures, Object.keys(inputsOf))) return;
  const pair = (column) => rangeInputs((end) => `${titleOf(column)} ${end}`, () => change(column));
  inputsOf = Object.fromEntries(measures.map((column) => [column, pair(column)]));
  $("#filters").replaceChildren(...measures.flatMap((name) => [element("span", {}, titleOf(name)), ...inputsOf[name]]));
});

watch(["run", "ranges", "hidden"], () => {
  $("#clear-filters").hidden = !isFiltered();
  for (const [column, inputs] of Object.entries(inputsOf)) {
    const { low = null, high = null } = state.ranges[column] ?? {};
    [low, high].forEach((bound, end) => {
      if (numberIn(inputs[end]) !== bound) inputs[end].value = bound ?? "";
      inputs[end].classList.toggle("set", bound !== null);
    });
  }
});

$("#clear-filters").onclick = () => update({ ranges: {}, hidden: {} });
