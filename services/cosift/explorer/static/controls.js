// Choosing the axes, the colours and the look of the map.

import { $, element, fillSelect } from "./dom.js";
import { axesOf } from "./server.js";
import { same, state, titleOf, update, watch } from "./state.js";

const [appearance, axesForm] = [$("#appearance"), $("#axes")];
const titled = (columns) => columns.map((column) => [column, titleOf(column)]);

function readAppearance() {
  if (!appearance.reportValidity()) return;
  const { background, palette, ramp, reverse, bins, scheme, faintest, dot_size, names } = appearance.elements;
  document.documentElement.dataset.theme = background.value === "black" ? "dark" : "light";
  const choices = { background: background.value, palette: palette.value, ramp: ramp.value, scheme: scheme.value };
  update({
    colours: { column: state.colours.column, ...choices, reverse: reverse.checked, bins: bins.valueAsNumber },
    look: { faintest: faintest.valueAsNumber, dot_size: dot_size.valueAsNumber, names: names.checked },
  });
}

watch(["run", "axes"], () => {
  const { presets, numbers } = state.run;
  const index = presets.findIndex((preset) => same(axesOf(preset), state.axes));
  const choices = presets.map(({ title }, own) => [String(own), title]);
  fillSelect($("#preset"), index < 0 ? [...choices, ["-1", "Other axes"]] : choices, String(index));
  for (const name of ["x", "y"]) {
    fillSelect(axesForm.elements[name], titled(numbers), state.axes[name].column);
    axesForm.elements[`${name}_log`].checked = state.axes[name].log;
  }
});

watch(["run"], () => {
  const groups = { Classes: titled(state.run.classes), Measures: [...titled(state.run.measures), ["", "Density"]] };
  $("#colour").replaceChildren();
  for (const [label, choices] of Object.entries(groups)) {
    fillSelect($("#colour").appendChild(element("optgroup", { label })), choices);
  }
  $("#colour").value = state.colours.column ?? "";
});

$("#colour").onchange = ({ target }) => update({ colours: { ...state.colours, column: target.value || null } });
$("#preset").onchange = ({ target }) => update({ axes: axesOf(state.run.presets[target.value]) });
axesForm.onchange = () => {
  const { x, y, x_log, y_log } = axesForm.elements;
  update({ axes: { x: { column: x.value, log: x_log.checked }, y: { column: y.value, log: y_log.checked } } });
};
appearance.onchange = readAppearance;
appearance.onsubmit = (event) => event.preventDefault();

if (matchMedia("(prefers-color-scheme: dark)").matches) appearance.elements.background.value = "black";
readAppearance();
