// One sequence: its values, its place and its bases.

import { guarded, onSubmit } from "./activity.js";
import { $, element } from "./dom.js";
import { reveal } from "./map.js";
import { ask } from "./server.js";
import { choice, same, select, state, titleOf, update, watch } from "./state.js";
import { openTab } from "./tabs.js";
import { perform } from "./tasks.js";
import { number, whole } from "./words.js";

export function details({ id, values }) {
  const said = (value) => (typeof value === "string" ? value.replaceAll(";", "; ") : number(value));
  const lines = Object.entries(values)
    .filter(([, value]) => value !== null)
    .flatMap(([name, value]) => [element("dt", {}, titleOf(name)), element("dd", {}, said(value))]);
  return [element("h3", {}, id), element("dl", {}, lines)];
}

export function showRecord(record) {
  update({ record: { ...record, axes: state.axes } });
  if (record.place) reveal(record.place);
  openTab("sequence");
}

async function fetchBases(row, holder, button) {
  button.disabled = true;
  const { result } = await perform("Reading the sequence", { kind: "sequence" }, { steps: [{ part: { row } }] })
    .finally(() => (button.disabled = false));
  const note = `The first ${whole(result.bases.length)} bases. Select it and download FASTA for the rest.`;
  const value = `>${result.id}\n${result.bases}`;
  holder.replaceChildren(element("textarea", { readOnly: true, ariaLabel: "Bases", spellcheck: false, value }));
  if (result.bases.length < result.length) holder.append(element("p", { className: "quiet" }, note));
}

watch(["record"], () => {
  const { record } = state;
  if (!record) return $("#record").replaceChildren();
  const holder = element("div");
  const show = element("button", { onclick: guarded(() => fetchBases(record.row, holder, show)) }, "Show bases");
  const take = element("button", { onclick: guarded((event) => select({ row: record.row }, event)) }, "Select it");
  const absence = !record.place && element("p", { className: "quiet" }, "It has no place on these axes.");
  const actions = element("div", { className: "bar" }, show, take);
  $("#record").replaceChildren(element("div", {}, details(record), absence, actions, holder));
});

watch(["axes"], guarded(async () => {
  const { record, axes } = state;
  if (!record || same(record.axes, axes)) return;
  update({ record: { ...(await ask("record", { row: record.row, axes })), axes } });
}));

onSubmit("#find", async ({ wanted }) => showRecord(await ask("record", { id: wanted.value, axes: state.axes })));

$("#first").onclick = guarded(async () => {
  const { records } = await ask("page", { choice: choice(), axes: state.axes });
  if (!records.length) throw new Error("nothing is selected");
  showRecord(records[0]);
});
