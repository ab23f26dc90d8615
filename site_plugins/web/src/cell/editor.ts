// The CodeMirror editor of a cell. This module is imported lazily.
import { defaultKeymap, history, historyKeymap, isolateHistory } from "@codemirror/commands";
import { pythonLanguage } from "@codemirror/lang-python";
import {
  bracketMatching,
  HighlightStyle,
  indentOnInput,
  indentUnit,
  syntaxHighlighting,
} from "@codemirror/language";
import { EditorView, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";

/** Annotates transactions from `replaceCode`, to distinguish them from the reader's edits. */
const REPLACE_EVENT = "replace";

const getTokenColour = (tokenType: string) => `var(--md-code-hl-${tokenType}-color)`;

const highlightStyle = HighlightStyle.define([
  { tag: tags.keyword, color: getTokenColour("keyword") },
  { tag: tags.string, color: getTokenColour("string") },
  { tag: tags.number, color: getTokenColour("number") },
  { tag: [tags.bool, tags.null], color: getTokenColour("constant") },
  { tag: tags.comment, color: getTokenColour("comment") },
  { tag: tags.function(tags.definition(tags.variableName)), color: getTokenColour("function") },
]);

// These sizes match the static code block that the editor replaces, to avoid a layout shift.
const theme = EditorView.theme({
  "&": { maxHeight: "var(--bco-editor-height)" },
  "&.cm-focused": { outline: "2px solid var(--bco-accent)", outlineOffset: "-2px" },
  ".cm-scroller": { font: "inherit", overflow: "auto" },
  ".cm-content": { padding: "10px 0", caretColor: "var(--bco-ink)" },
  ".cm-line": { padding: "0 10px" },
  ".cm-gutters": { background: "var(--md-code-bg-color)", color: "var(--bco-soft)", border: "0" },
  ".cm-lineNumbers .cm-gutterElement": { minWidth: "34px" },
});

export class Editor {
  private readonly view: EditorView;

  constructor(
    host: HTMLElement,
    label: string,
    shortcutHelp: string,
    code: string,
    onEdit: (code: string) => void,
  ) {
    // The shadow root isolates the editor's styles from the site theme's.
    const root = host.attachShadow({ mode: "open" });
    this.view = new EditorView({
      root,
      parent: root,
      doc: code,
      extensions: [
        lineNumbers(),
        history(),
        pythonLanguage,
        indentUnit.of("    "),
        indentOnInput(),
        bracketMatching(),
        syntaxHighlighting(highlightStyle),
        theme,
        // Tab stays unbound, so it moves the focus. The cell element handles Mod-Enter.
        keymap.of([...defaultKeymap.filter(({ key }) => key !== "Mod-Enter"), ...historyKeymap]),
        EditorView.contentAttributes.of({
          "aria-label": label,
          "aria-description": shortcutHelp,
          tabindex: "0",
        }),
        EditorView.updateListener.of(({ docChanged, state, transactions }) => {
          const isReplacement = transactions.some((transaction) =>
            transaction.isUserEvent(REPLACE_EVENT),
          );
          if (docChanged && !isReplacement) onEdit(state.doc.toString());
        }),
      ],
    });
  }

  /** Replaces the whole document as one undo step, without calling `onEdit`. */
  replaceCode(code: string) {
    const changes = { from: 0, to: this.view.state.doc.length, insert: code };
    this.view.dispatch({
      changes,
      userEvent: REPLACE_EVENT,
      annotations: isolateHistory.of("full"),
    });
  }

  focus() {
    this.view.focus();
  }
}
