// Each role has a dash pattern and a symbol as well as a colour, so colour is never the only cue.
import type { Interval, Mark, Role } from "../types";

const DASH_ARRAYS: Record<string, string | undefined> = {
  dashed: "7 4",
  dotted: "1.5 4",
  mixed: "9 4 1 4",
};
const ROLE_STYLES: Record<Role, { dash: string; symbol: string }> = {
  expert: { dash: "solid", symbol: "circle" },
  learner: { dash: "dashed", symbol: "square" },
  naive: { dash: "dotted", symbol: "triangle" },
  other: { dash: "mixed", symbol: "diamond" },
  wrong: { dash: "dotted", symbol: "times" },
  neutral: { dash: "solid", symbol: "circle" },
  ink: { dash: "solid", symbol: "circle" },
};
const DEFAULT_OPACITIES: Partial<Record<Mark["kind"], number>> = {
  band: 0.18,
  bars: 0.85,
  polygons: 0.8,
};

/** The opacities that the two ends of a figure's `shade` axis map to. */
export const SHADE_OPACITY_RANGE: Interval = [0.06, 0.72];

/** Resolves a mark's `style` against the defaults for its `role` and `kind`. */
export function getMarkStyle({ kind, role, style }: Mark) {
  const dash = style.dash ?? (kind === "arrows" ? "solid" : ROLE_STYLES[role].dash);
  const symbol = style.symbol ?? ROLE_STYLES[role].symbol;
  return {
    colour: `var(--bco-${role})`,
    dashArray: DASH_ARRAYS[dash],
    symbol,
    isHollow: symbol === "ring" || symbol === "times",
    opacity: style.opacity ?? DEFAULT_OPACITIES[kind] ?? 1,
  };
}
