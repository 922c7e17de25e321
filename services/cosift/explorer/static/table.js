// The whole selection, a page at a time.

import { coalesced } from "./activity.js";
import { $, element } from "./dom.js";
import { redraw } from "./map.js";
import { showRecord } from "./record.js";
import { ask } from "./server.js";
import { CHOICE, choice, state, titleOf, watch } from "./state.js";
import { isOpen } from "./tabs.js";
import { lastRank, number, whole } from "./words.js";

let wanted = { page: 0, sort: null, descending: false };

function turn(changes) {
  wanted = { ...wanted, page: 0, ...changes };
  refresh();
}

function heading(column) {
  if (state.run.texts.includes(column)) return element("th", { className: "text" }, titleOf(column));
  const isSorted = wanted.sort === column;
  const onclick = () => turn({ sort: column, descending: !(isSorted && wanted.descending) });
  const arrow = isSorted && (wanted.descending ? " ↓" : " ↑");
  return element("th", {}, element("button", { className: "link", title: "Sort", onclick }, titleOf(column), arrow));
}

function cell(column, value) {
  if (!state.run.texts.includes(column)) return element("td", {}, number(value));
  return element("td", { className: "text", title: value ?? "" }, value && column.endsWith("taxon") ? lastRank(value) : value);
}

const refresh = coalesced(async () => {
  $("#paging").hidden = !isOpen("table");
  if (!isOpen("table")) return;
  await redraw.settled();
  const { axes, run } = state;
  const columns = [...new Set(["component", ...run.measures, axes.x.column, axes.y.column, ...run.texts])];
  if (!columns.includes(wanted.sort)) wanted.sort = null;
  const { total, first, page, records } = await ask("page", { ...wanted, choice: choice(), axes });
  $("#table thead").replaceChildren(element("tr", {}, element("th", {}, "Id"), columns.map(heading)));
  $("#table tbody").replaceChildren(...records.map((record) => {
    const cells = columns.map((column) => cell(column, record.values[column]));
    return element("tr", { onclick: () => showRecord(record) }, element("td", { title: record.id }, record.id), cells);
  }));
  const last = first + records.length;
  $("#page-place").textContent = total ? `${whole(first + 1)} to ${whole(last)} of ${whole(total)}` : "No rows";
  $("#page").value = page + 1;
  $("#previous").disabled = !first;
  $("#next").disabled = last >= total;
}, $("#table"));

const goTo = (page) => turn({ page: Math.max(Math.floor(page) || 0, 0) });

watch(CHOICE, () => turn({}));
watch(["axes", "tabs"], refresh);
$("#previous").onclick = () => goTo($("#page").valueAsNumber - 2);
$("#next").onclick = () => goTo($("#page").valueAsNumber);
$("#page").onchange = () => goTo($("#page").valueAsNumber - 1);
