// Chooses the status message below a cell.
import type { WorkItem } from "../work/format";
import type { Draft } from "../work/store";

/** The JSON that Python returns for a run of a cell. The page uses the outcome "" for notes. */
export interface CellVerdict {
  outcome: "ran" | "error" | "pass" | "fail" | "";
  message: string;
}

/** The status of the latest run, with the code that produced it and the output. */
export type RunResult = CellVerdict & { code: string };

interface CellSnapshot {
  code: string;
  lastRun?: RunResult;
  savedItem?: WorkItem;
  drafts: Draft[];
  isRunning: boolean;
  isExercise: boolean;
  hasOutput: boolean;
}

const createNote = (message: string): CellVerdict => ({ outcome: "", message });

export function chooseVerdict(snapshot: CellSnapshot): CellVerdict {
  const { code, lastRun, savedItem, drafts, isRunning, isExercise, hasOutput } = snapshot;
  if (lastRun && (isRunning || lastRun.code === code)) return lastRun;
  if (isExercise && drafts.find((draft) => draft.code === code)?.passed) {
    return { outcome: "pass", message: "You have solved this exercise." };
  }
  // In imported work, or work from an earlier release, `solved` may refer to different code.
  if (savedItem?.code && savedItem.solved)
    return createNote("Saved as solved. Press Check to confirm it.");
  if (!lastRun) return createNote(!savedItem && drafts.length ? "This is the starting code." : "");
  switch (lastRun.outcome) {
    case "pass":
      return createNote("The code has changed since it passed. Check it again.");
    case "fail":
      return createNote(`The code has changed since this check: ${lastRun.message}`);
    default:
      return createNote(hasOutput ? "The code has changed since this output." : "");
  }
}
