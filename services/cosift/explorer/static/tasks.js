// Work that the server hands to a worker.

import { $ } from "./dom.js";
import { ask } from "./server.js";

const SLOWEST_POLL_MS = 2000;
const underWay = new Map();

function showUnderWay() {
  $("#tasks").textContent = [...underWay.values()].map((label) => `${label}…`).join("  ");
}

/** Resolves to the task's name and its result. */
export async function perform(label, work, choice) {
  const task = await ask("tasks", { work, choice });
  underWay.set(task, label);
  showUnderWay();
  try {
    for (let pause = 150; ; pause = Math.min(1.2 * pause, SLOWEST_POLL_MS)) {
      await new Promise((resolve) => setTimeout(resolve, pause));
      const { state, result, error } = await ask(`tasks/${task}`);
      if (state === "failed") throw new Error(error);
      if (state === "done") return { task, result };
    }
  } finally {
    underWay.delete(task);
    showUnderWay();
  }
}
