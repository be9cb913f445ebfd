import type { TargetedEvent } from "preact";
import { useState } from "preact/hooks";
import type { ReviewStore } from "../review/store.ts";
import type { Frame, MeasurementSettings } from "../review/types.ts";
import { Banner, Button, Dialog, Field } from "../shell/components.tsx";
import { useJson } from "../shell/hooks.ts";

const LABELS = { emissivity: "Emissivity", reflected_c: "Reflected temperature, °C", distance_m: "Distance, m" };
const NAMES = Object.keys(LABELS) as (keyof MeasurementSettings)[];

/** The measurement settings of a frame. The server measures and grades the frame again with them. */
export function SettingsDialog({ store, frame, onClose }: { store: ReviewStore; frame: Frame; onClose: () => void }) {
  const { file } = frame;
  const check = useJson<{ refusal: string }>("/api/frames/remeasurable", { directory: store.directory, file });
  const refusal = check.error ?? check.data?.refusal;
  const [isBusy, setIsBusy] = useState(false);
  const remeasure = async (settings: Partial<MeasurementSettings>) => {
    setIsBusy(true);
    const decision = await store.applyChange({ action: "remeasure_frame", file, ...settings });
    setIsBusy(false);
    if (decision) onClose();
  };
  const submitForm = (event: TargetedEvent<HTMLFormElement>) => {
    event.preventDefault();
    const entries = [...new FormData(event.currentTarget)].filter(([, text]) => text !== "");
    remeasure(Object.fromEntries(entries.map(([name, text]) => [name, Number(text)])));
  };
  return (
    <Dialog title="Measurement settings" onClose={onClose}>
      <form class="stack" onSubmit={submitForm}>
        {refusal ? (
          <Banner level="warning">{refusal}</Banner>
        ) : (
          <p class="muted">The frame is measured again from its raw data, and its findings are graded again.</p>
        )}
        <div class="settings-fields">
          {NAMES.map((name) => (
            <Field key={name} label={LABELS[name]}>
              <input
                name={name}
                type="number"
                step="any"
                defaultValue={frame.settings[name] ?? ""}
                readOnly={!!refusal} // a focused field that is disabled would swallow Esc
              />
            </Field>
          ))}
        </div>
        <div class="row end">
          {frame.is_remeasured && <Button onClick={() => remeasure({})}>Restore the original settings</Button>}
          <Button type="submit" variant="primary" disabled={!!refusal} isBusy={isBusy}>
            Measure again
          </Button>
        </div>
      </form>
    </Dialog>
  );
}
