// Parses the numbers that readers type into answers and controls.
const UNIT_SYMBOLS: [pattern: RegExp, symbol: string][] = [
  [/per ?cent/g, "%"],
  [/milli/g, "m"],
  [/met(re|er)s?/g, "m"],
  [/newtons?/g, "n"],
  [/radians?/g, "rad"],
];

/** Normalises minus signs and units. For example, "N·m", "N m", "N-m" and "Nm" all become "nm". */
const normaliseNotation = (text: string) =>
  UNIT_SYMBOLS.reduce(
    (result, [pattern, symbol]) => result.replace(pattern, symbol),
    text.toLowerCase(),
  )
    .replace(/\s/g, "")
    .replace(/[−–‒﹣－]/g, "-")
    .replace(/(?<=\p{L})[·⋅∙•*×.-](?=\p{L})/gu, "");

/** Parses a decimal whose commas are thousands separators or a decimal mark, or returns NaN. */
function parseDecimal(text: string): number {
  const hasThousandsSeparators = /^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$/.test(text);
  const literal = hasThousandsSeparators ? text.replaceAll(",", "") : text.replace(",", ".");
  return /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/.test(literal) ? Number(literal) : Number.NaN;
}

/** Parses `input` such as "0,2", "−.2", "1/5", "1,000", "20%" or "0.2 m", or returns NaN. */
export function parseNumber(input: string, unit = ""): number {
  let text = normaliseNotation(input);
  const suffix = normaliseNotation(unit) || "%";
  const hasSuffix = text.endsWith(suffix);
  if (hasSuffix) text = text.slice(0, -suffix.length);
  const [numerator, denominator = 1, ...extraTerms] = text.split("/").map(parseDecimal);
  const isPercentage = hasSuffix && !unit;
  const value = numerator / denominator / (isPercentage ? 100 : 1);
  return extraTerms.length === 0 && Number.isFinite(value) ? value : Number.NaN;
}
