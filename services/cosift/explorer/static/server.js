// Talking to the server. Every address is relative, so the explorer works under any prefix.

import { same, state, update } from "./state.js";

const CHANGED_ELSEWHERE = 409;

export async function request(path, body) {
  const headers = { "Content-Type": "application/json", "X-Cosift-Revision": state.run?.revision ?? "" };
  const options = body === undefined ? {} : { method: "POST", headers, body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("The server does not answer. Has it stopped, or has the tunnel closed?");
  });
  if (response.ok) return response;
  if (response.status === CHANGED_ELSEWHERE) await loadRun();
  const { detail } = await response.json().catch(() => ({}));
  throw new Error(typeof detail === "string" ? detail : `The server answered with status ${response.status}.`);
}

export const ask = async (path, body) => (await request(path, body)).json();

export function axesOf({ x, y }) {
  return { x: { column: x.column, log: Boolean(x.log) }, y: { column: y.column, log: Boolean(y.log) } };
}

/** Classes go by number, so whatever names one is dropped when the revision changes. */
export async function loadRun(changes = {}) {
  const run = await ask("run");
  const hasAxes = state.axes && [state.axes.x, state.axes.y].every(({ column }) => run.numbers.includes(column));
  if (!hasAxes) changes = { axes: axesOf(run.presets[0]), ...changes };
  if (run.revision !== state.run?.revision) {
    const ranges = Object.fromEntries(Object.entries(state.ranges).filter(([name]) => run.measures.includes(name)));
    const hasColours = [null, ...run.classes, ...run.measures].includes(state.colours.column);
    const colours = hasColours ? state.colours : { ...state.colours, column: "component" };
    changes = { steps: [], hidden: {}, record: null, ranges, colours, ...changes };
  }
  if (Object.keys(changes).length || !same(run, state.run)) update({ run, ...changes });
}
