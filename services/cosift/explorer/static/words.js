// Numbers as people say them.

const english = (options) => new Intl.NumberFormat("en", options).format;

export const whole = english({ maximumFractionDigits: 0 });
export const compact = english({ notation: "compact", maximumSignificantDigits: 3 });
const rounded = english({ maximumSignificantDigits: 3 });

export function number(value) {
  if (value === null || value === undefined) return "–";
  return Math.abs(value) >= 1000 ? whole(value) : rounded(value);
}

export function bases(count) {
  const units = [[1e12, "Tb"], [1e9, "Gb"], [1e6, "Mb"], [1e3, "kb"]];
  const [size, unit] = units.find(([size]) => count >= 0.9995 * size) ?? [1, "bp"];
  return `${rounded(count / size)} ${unit}`;
}

export function share(part, total) {
  const percent = total ? (100 * part) / total : 0;
  if (percent > 0 && percent < 0.05) return "<0.1%";
  return `${percent.toFixed((percent >= 9.95 && percent < 99) || percent === 100 ? 0 : 1)}%`;
}

export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
export const lastRank = (lineage) => lineage.split(";").at(-1);
