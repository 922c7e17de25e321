// Bokeh figures in the page's style.

import { compact } from "./words.js";

export const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** Ticks such as 20K. Bokeh's own custom formatter compiles code from text, which the page's policy forbids. */
class CompactTicks extends Bokeh.BasicTickFormatter {
  doFormat(ticks) {
    return ticks.map((tick) => compact(tick));
  }
}

export const range = (start, end) => new Bokeh.Range1d({ start, end });

export function figure({ logX = false, logY = false, ...options }) {
  const plot = Bokeh.Plotting.figure({
    tools: [],
    toolbar_location: null,
    sizing_mode: "stretch_both",
    x_axis_type: logX ? "log" : "linear",
    y_axis_type: logY ? "log" : "linear",
    background_fill_color: null,
    border_fill_color: null,
    outline_line_color: null,
    context_menu: null,
    // Bokeh outlines a plot that has been clicked.
    css_variables: { "--outline-width": "0px" },
    ...options,
  });
  for (const grid of plot.grids) grid.visible = false;
  for (const axis of plot.axes) {
    axis.setv({
      axis_line_color: themed("line"),
      major_tick_line_color: themed("quiet"),
      major_tick_in: 0,
      major_tick_out: 3,
      minor_tick_line_color: null,
      major_label_text_color: themed("quiet"),
      axis_label_text_color: themed("quiet"),
      axis_label_text_font_style: "normal",
      axis_label_text_font_size: "12px",
      axis_label_standoff: 3,
    });
  }
  return plot;
}

export function compactTicks(axis, count) {
  axis.formatter = new CompactTicks();
  axis.ticker.desired_num_ticks = count;
}

/** Bokeh would read a label between dollar signs as TeX. */
export const plainLabel = (text) => text.replaceAll("$$", "$ $");

const views = new Map();

/** Show `plot` in `container`, in place of any earlier one. Resolves to its view. */
export async function mount(plot, container) {
  const view = await Bokeh.Plotting.show(plot, container);
  views.get(container)?.remove();
  views.set(container, view);
  return view;
}
