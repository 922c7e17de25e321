// The k-mer spectrum. It shows the selection's part, and a drag across it filters the map by coverage.

import { coalesced } from "./activity.js";
import { $ } from "./dom.js";
import { redraw } from "./map.js";
import { compactTicks, figure, mount, range, themed } from "./plots.js";
import { ask } from "./server.js";
import { CHOICE, choice, isFiltered, setRange, state, watch } from "./state.js";
import { isOpen, openTab } from "./tabs.js";

const DECADES = 7;
let current = null;

function filterTo({ x0, x1 }, isWholeNumbers) {
  const tidy = (value) => (isWholeNumbers ? Math.round(value) : Number(value.toPrecision(3)));
  setRange("coverage", tidy(Math.min(x0, x1)), tidy(Math.max(x0, x1)));
}

async function build(spectrum, edges, style) {
  const top = 2 * Math.max(...spectrum.whole, 1);
  const floor = Math.max(Math.min(...spectrum.whole.filter(Boolean), top / 10) / 2, top / 10 ** DECADES);
  const plot = figure({
    logX: true,
    logY: true,
    x_range: range(edges[0], edges.at(-1)),
    y_range: range(floor, top),
    x_axis_label: spectrum.x_label,
    y_axis_label: spectrum.y_label,
    min_border_left: 66,
    min_border_right: 12,
  });
  const source = new Bokeh.ColumnDataSource({ data: { left: [], right: [], whole: [], part: [], shade: [] } });
  const bars = { left: { field: "left" }, right: { field: "right" }, bottom: floor, line_color: null, source };
  plot.quad({ ...bars, top: { field: "whole" }, fill_color: themed("whole") });
  plot.quad({ ...bars, top: { field: "part" }, fill_color: { field: "shade" } });
  const band = new Bokeh.BoxAnnotation({ fill_color: themed("accent"), fill_alpha: 0.1, line_color: themed("accent") });
  plot.add_layout(band);
  const brush = new Bokeh.BoxSelectTool({ dimensions: "width", renderers: [] });
  plot.add_tools(brush);
  plot.toolbar.active_drag = brush;
  plot.on_event("selectiongeometry", (event) => event.final && filterTo(event.geometry, spectrum.is_whole_numbers));
  compactTicks(plot.xaxes[0], 6);
  compactTicks(plot.yaxes[0], 3);
  await mount(plot, $("#spectrum"));
  current = { source, band, floor, style };
}

const refresh = coalesced(async () => {
  await redraw.settled();
  const isPart = state.steps.length > 0 || isFiltered();
  const spectrum = isOpen("spectrum") && (await ask("spectrum", { choice: choice(), colours: state.colours }));
  if (!spectrum) return;
  // A whole count stands in the middle of its bar.
  const shift = spectrum.is_whole_numbers ? 0.5 : 0;
  const edges = spectrum.edges.map((edge) => edge - shift);
  const style = `${state.run.revision} ${themed("accent")}`;
  if (current?.style !== style) await build(spectrum, edges, style);
  const visible = (heights) => heights.map((height) => (height > current.floor ? height : NaN));
  current.source.data = {
    left: edges.slice(0, -1),
    right: edges.slice(1),
    whole: visible(spectrum.whole),
    part: visible(isPart ? spectrum.selected : spectrum.whole.map((height) => (spectrum.colours ? height : 0))),
    shade: spectrum.colours ?? spectrum.whole.map(() => themed("accent")),
  };
  const { low, high } = state.ranges.coverage ?? {};
  const [left, right] = [(low ?? 0) - shift, (high ?? Infinity) + shift].map((end) =>
    Math.min(Math.max(end, edges[0]), edges.at(-1)),
  );
  current.band.setv({ left, right, visible: "coverage" in state.ranges });
  const key = isPart ? "Grey: the sample. Colour: the selection. " : "";
  $("#spectrum-hint").textContent = `${key}Drag across to filter by coverage.`;
}, $("#spectrum"));

watch(["run"], () => {
  const hasCoverage = state.run.measures.includes("coverage");
  $('[aria-controls="spectrum"]').hidden = !hasCoverage;
  if (!hasCoverage) openTab("table");
});
watch(["tabs"], () => ($("#spectrum-hint").hidden = !isOpen("spectrum")));
watch([...CHOICE, "colours", "tabs"], refresh);
