// Decides how each imported item is merged with the item that this browser has saved.
import { hasSameContent, type WorkItem } from "./format";

const removeWhitespace = (text: string) => text.replace(/\s/g, "");

/** Whether an item contains only whitespace or `starterCode`. */
export const isBlankItem = ({ code = "", answers = [] }: WorkItem, starterCode = "") =>
  ["", removeWhitespace(starterCode)].includes(removeWhitespace(code)) &&
  !removeWhitespace(answers.join(""));

/**
 * - "accept": the imported item is saved, because no local work is lost.
 * - "identical" and "blank": the imported item adds nothing, and is skipped.
 * - "conflict": the reader chooses between the two items.
 */
export type MergeDecision = "accept" | "identical" | "blank" | "conflict";

export function decideMerge(
  local: WorkItem | undefined,
  imported: WorkItem,
  starterCode?: string,
): MergeDecision {
  if (!local) return "accept";
  if (hasSameContent(local, imported))
    return imported.solved && !local.solved ? "accept" : "identical";
  if (isBlankItem(imported, starterCode)) return "blank";
  return isBlankItem(local, starterCode) && (imported.solved || !local.solved)
    ? "accept"
    : "conflict";
}

/** The default choice in a conflict: the solved item if only one is, and otherwise the newer. */
export const isImportPreferred = (local: WorkItem, imported: WorkItem) =>
  !local.solved === !imported.solved ? imported.updated > local.updated : Boolean(imported.solved);
