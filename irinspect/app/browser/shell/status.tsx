// The parts of the shell that show who is working, and whether the work is saved.
import { Check, CircleAlert, LoaderCircle, UserRound } from "lucide-preact";
import { useState } from "preact/hooks";
import { lastWriteResult, pendingWriteCount, sendJson, trackWrite } from "./api.ts";
import { Button, Dialog, Field } from "./components.tsx";
import { notifications } from "./notifications.ts";

const SAVE_STATES = {
  saving: { icon: LoaderCircle, text: "Saving…" },
  saved: { icon: Check, text: "Saved" },
  failed: { icon: CircleAlert, text: "Not saved" },
};

export function SaveStatus() {
  const isDismissed = lastWriteResult.value === "failed" && !notifications.value.some(({ isError }) => isError);
  const name = pendingWriteCount.value ? "saving" : isDismissed ? null : lastWriteResult.value;
  const state = name && SAVE_STATES[name];
  return (
    <span class="save-status" data-state={name} role="status">
      {state && <state.icon size={15} class={name === "saving" ? "spinner" : undefined} />}
      {state?.text}
    </span>
  );
}

export function ReviewerButton({ name, onChange }: { name: string; onChange: () => void }) {
  const [draft, setDraft] = useState<string | null>(null);
  const saveName = async (event: Event) => {
    event.preventDefault();
    setDraft(null);
    await trackWrite(() => sendJson("PUT", "/api/session/reviewer", {}, { name: draft }));
    onChange();
  };
  return (
    <>
      <Button class="reviewer" variant="quiet" icon={UserRound} title="Your name" onClick={() => setDraft(name)}>
        <span class="truncated">{name}</span>
      </Button>
      {draft !== null && (
        <Dialog title="Your name" onClose={() => setDraft(null)}>
          <form class="stack" onSubmit={saveName}>
            <Field
              label="Name"
              hint="It is stored with each of your decisions, and is the default thermographer of a report."
            >
              <input required maxLength={200} value={draft} onInput={(event) => setDraft(event.currentTarget.value)} />
            </Field>
            <div class="row end">
              <Button type="submit" variant="primary">
                Save
              </Button>
            </div>
          </form>
        </Dialog>
      )}
    </>
  );
}
