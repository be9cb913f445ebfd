import type { TargetedEvent } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Overview } from "../review/types.ts";
import { buildUrl, sendJson, trackWrite } from "../shell/api.ts";
import { Button, Field, Placeholder } from "../shell/components.tsx";
import { useJson } from "../shell/hooks.ts";
import { SavedField } from "../shell/SavedField.tsx";

const LABELS = {
  title: "Title",
  client: "Client",
  site: "Site",
  summary: "Summary",
  not_inspected: "Not inspected",
  company: "Company",
  thermographer: "Thermographer",
  certificate: "Certificate",
  camera: "Camera",
  camera_serial: "Serial number",
  lens: "Lens",
  calibration_date: "Calibration date",
};
type FieldName = keyof typeof LABELS;

interface Report {
  form: Record<Exclude<FieldName, "not_inspected">, string> & { not_inspected: string[]; unit: "C" | "F" };
  has_logo: boolean;
}

/** The details of the report. Each field saves itself. */
export function DetailsForm({ directory, overview }: { directory: string; overview: Overview }) {
  const report = useJson<Report>("/api/report", { directory });
  const [logoVersion, setLogoVersion] = useState(0);
  useEffect(() => {
    if (report.data) report.reload();
  }, [overview.revision]);
  if (!report.data) return <Placeholder resource={report} />;
  const { form, has_logo } = report.data;

  const sendUpdate = async (method: "PATCH" | "PUT", path: string, body: unknown) => {
    const result = await trackWrite(() => sendJson<Report>(method, path, { directory }, body));
    if (result) report.setData(result);
    return result;
  };
  const saveFields = (changes: Partial<Report["form"]>) => sendUpdate("PATCH", "/api/report", changes);
  const saveLogo = async (content: Blob) => {
    // Without its media type, since the server recognises an image by its content.
    await sendUpdate("PUT", "/api/report/logo", content.slice(0, content.size, "application/octet-stream"));
    setLogoVersion((version) => version + 1);
  };
  const selectLogo = ({ currentTarget }: TargetedEvent<HTMLInputElement>) => {
    if (currentTarget.files?.[0]) saveLogo(currentTarget.files[0]);
    currentTarget.value = "";
  };
  const renderField = (name: FieldName, options: { rows?: number; hint?: string; placeholder?: string } = {}) => {
    const storageKey = JSON.stringify([directory, "report", name]);
    const value = name === "not_inspected" ? form[name].join("\n") : form[name];
    const saveText = (text: string) =>
      saveFields({ [name]: name === "not_inspected" ? text.split("\n").filter((line) => line.trim()) : text });
    return (
      <SavedField
        key={storageKey}
        {...{ storageKey, name, value, ...options }}
        label={LABELS[name]}
        onSave={saveText}
      />
    );
  };

  return (
    <div class="stack">
      <section class="panel stack">
        <h2>This survey</h2>
        {renderField("title", { placeholder: "Optional" })}
        <div class="report-fields">
          {renderField("client")}
          {renderField("site")}
        </div>
        {renderField("summary", { rows: 3 })}
        {renderField("not_inspected", {
          rows: 2,
          hint: "One item a line, with the cause. Files that could not be measured are listed automatically.",
        })}
      </section>
      <section class="panel stack">
        <div class="row spread">
          <h2>You and your camera</h2>
          <span class="muted small">Remembered for your next survey</span>
        </div>
        <div class="report-fields">
          {renderField("thermographer")}
          {renderField("certificate")}
          {renderField("camera")}
          {renderField("camera_serial")}
          {renderField("lens")}
          {renderField("calibration_date", { placeholder: "YYYY-MM-DD" })}
          {renderField("company")}
          <div class="row report-logo">
            {has_logo && (
              <img src={buildUrl("/api/report/logo", { directory, version: logoVersion })} alt="Your logo" />
            )}
            <label class="button">
              {has_logo ? "Replace logo" : "Add a logo"}
              <input type="file" accept="image/png,image/jpeg" onChange={selectLogo} />
            </label>
            {has_logo && <Button onClick={() => saveLogo(new Blob())}>Remove</Button>}
          </div>
        </div>
      </section>
      <section class="panel report-fields">
        <Field label="Temperatures in the report">
          <select value={form.unit} onChange={(event) => saveFields({ unit: event.currentTarget.value as "C" | "F" })}>
            <option value="C">Celsius</option>
            <option value="F">Fahrenheit</option>
          </select>
        </Field>
      </section>
    </div>
  );
}
