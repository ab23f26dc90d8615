// The entry point of the lazily imported chunk that contains Observable Plot.
export { exportCsv, exportSvg } from "./export";
export { PlotRenderer } from "./plot";
