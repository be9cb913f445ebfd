// A text field that saves itself. Text that is not yet saved is kept in the tab's session storage, so it survives a
// failed request, a change of the selection and a reload.
import type { TargetedEvent } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Button, Field } from "./components.tsx";

const IDLE_TIMEOUT_MS = 1200;

interface SavedFieldProps {
  /** Identifies the stored value. It must also be the component's `key`. */
  storageKey: string;
  name: string;
  label: string;
  value: string;
  /** Resolves to a falsy value if the text was not saved. */
  onSave: (text: string) => Promise<unknown>;
  /** With this, the field has several lines. */
  rows?: number;
  hint?: string;
  placeholder?: string;
  /** The ID of a `datalist`. */
  list?: string;
}

export function SavedField({ storageKey, label, value, onSave, rows, hint, ...attributes }: SavedFieldProps) {
  const [draft, setDraft] = useState(() => {
    if (sessionStorage.getItem(storageKey) === value) sessionStorage.removeItem(storageKey);
    return sessionStorage.getItem(storageKey);
  });
  const [hasFailed, setHasFailed] = useState(draft !== null);
  // `baseValue` is the stored value that the draft started from, or that its own last save produced.
  const edit = useRef({ draft, sentText: draft, baseValue: value, pendingCount: 0, timer: 0, hasFocus: false }).current;
  const latest = useRef({ value, onSave });
  latest.current = { value, onSave };
  if (draft === null) edit.baseValue = value;
  const hasConflict = !edit.pendingCount && value !== edit.baseValue && value !== draft;

  const changeDraft = (text: string | null) => {
    edit.draft = text;
    setDraft(text);
  };
  const discardDraft = () => {
    sessionStorage.removeItem(storageKey);
    edit.sentText = null;
    changeDraft(null);
    setHasFailed(false);
  };
  const saveDraft = async () => {
    const text = edit.draft;
    if (text === null) return;
    edit.sentText = text;
    edit.pendingCount++;
    const isSaved = (text === latest.current.value && edit.pendingCount === 1) || (await latest.current.onSave(text));
    await new Promise((resolve) => setTimeout(resolve)); // the saved value renders first
    edit.pendingCount--;
    if (isSaved) edit.baseValue = latest.current.value;
    if (isSaved && sessionStorage.getItem(storageKey) === text) sessionStorage.removeItem(storageKey);
    if (isSaved && edit.draft === text && !edit.hasFocus) discardDraft();
    setHasFailed(!isSaved);
  };
  /** Save new text, unless it would overwrite a change made elsewhere: the user decides on that. */
  const flushDraft = () => {
    clearTimeout(edit.timer);
    const canSave = edit.pendingCount > 0 || latest.current.value === edit.baseValue;
    if (edit.draft !== edit.sentText && canSave) saveDraft();
    else if (!edit.hasFocus && sessionStorage.getItem(storageKey) === null) discardDraft();
  };
  useLayoutEffect(() => {
    addEventListener("beforeunload", flushDraft, { capture: true });
    return () => {
      removeEventListener("beforeunload", flushDraft, { capture: true });
      flushDraft();
    };
  }, []);

  const controlProps = {
    ...attributes,
    value: draft ?? value,
    "aria-invalid": hasFailed || hasConflict,
    onInput(event: TargetedEvent<HTMLInputElement | HTMLTextAreaElement>) {
      changeDraft(event.currentTarget.value);
      sessionStorage.setItem(storageKey, event.currentTarget.value);
      clearTimeout(edit.timer);
      edit.timer = window.setTimeout(flushDraft, IDLE_TIMEOUT_MS);
    },
    onFocus() {
      edit.hasFocus = true;
    },
    onBlur() {
      edit.hasFocus = false;
      flushDraft();
    },
    onKeyDown(event: KeyboardEvent) {
      if (event.key === "Enter" && !rows && !event.isComposing) flushDraft();
    },
  };
  return (
    <div class="field">
      <Field label={label} hint={hint}>
        {rows ? <textarea rows={rows} {...controlProps} /> : <input type="text" autocomplete="off" {...controlProps} />}
      </Field>
      {(hasFailed || hasConflict) && (
        <div class="row field-error" role="alert">
          <span>{hasConflict ? `Changed elsewhere to “${value}”.` : "This text is not saved."}</span>
          <Button onClick={saveDraft}>Save my text</Button>
          <Button onClick={discardDraft}>Discard it</Button>
        </div>
      )}
    </div>
  );
}
