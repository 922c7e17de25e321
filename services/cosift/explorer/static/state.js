// What the page shows. Parts of the page change it with `update`, and follow it with `watch`.

export const state = {
  run: null,
  axes: null,
  colours: { column: "component" },
  look: { faintest: 0.45, dot_size: 1, names: true },
  legend: null,
  ranges: {},
  hidden: {},
  steps: [],
  tool: "pan",
  record: null,
  tabs: null,
};

export const CHOICE = ["run", "ranges", "hidden", "steps"];
const watchers = [];

export function watch(keys, react) {
  watchers.push({ keys, react });
}

export function update(changes) {
  Object.assign(state, changes);
  for (const { keys, react } of watchers) {
    if (state.run && keys.some((key) => key in changes)) react();
  }
}

export function choice() {
  const ranges = Object.entries(state.ranges).map(([column, bounds]) => ({ column, ...bounds }));
  const hidden = Object.entries(state.hidden).map(([column, codes]) => ({ column, codes }));
  return { filter: { ranges, hidden }, steps: state.steps };
}

export const isFiltered = () => Object.keys({ ...state.ranges, ...state.hidden }).length > 0;
export const titleOf = (column) => state.run.titles[column] ?? column;
export const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

export function setRange(column, low, high) {
  const { [column]: _, ...others } = state.ranges;
  update({ ranges: low === null && high === null ? others : { ...others, [column]: { low, high } } });
}

export function setHidden(column, code, isHidden) {
  const { [column]: earlier = [], ...others } = state.hidden;
  const codes = isHidden ? [...earlier, code] : earlier.filter((own) => own !== code);
  update({ hidden: codes.length ? { ...others, [column]: codes } : others });
}

/** Shift adds `part` to the selection and Alt takes it away; otherwise it replaces the selection. */
export function select(part, { shiftKey = false, altKey = false } = {}) {
  const earlier = shiftKey || altKey ? state.steps : [];
  if (earlier.length >= state.run.limits.steps) {
    throw new Error(`a selection can have ${earlier.length} parts; save it, and go on from the saved one`);
  }
  update({ steps: [...earlier, { part, subtract: altKey }] });
}
