// The two rows of tabs.

import { $, $$ } from "./dom.js";
import { update } from "./state.js";

export const isOpen = (panel) => !$(`#${panel}`).hidden;

export function openTab(panel) {
  const wanted = $(`[aria-controls="${panel}"]`);
  for (const tab of wanted.parentElement.querySelectorAll("[role=tab]")) {
    tab.ariaSelected = String(tab === wanted);
    $(`#${tab.getAttribute("aria-controls")}`).hidden = tab !== wanted;
  }
  update({ tabs: panel });
}

for (const tab of $$("[role=tab]")) tab.onclick = () => openTab(tab.getAttribute("aria-controls"));
