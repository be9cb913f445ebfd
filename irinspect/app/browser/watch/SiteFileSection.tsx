// Writing the drawn zones to a site file.
import { Download, Save } from "lucide-preact";
import { useState } from "preact/hooks";
import { getErrorMessage, getJson, sendJson, waitForWrites } from "../shell/api.ts";
import { Banner, Button, Dialog } from "../shell/components.tsx";
import { downloadUrl } from "../shell/download.ts";
import type { CameraZones } from "./types.ts";

export function SiteFileSection({ directory, camera }: { directory: string; camera: CameraZones["camera"] }) {
  const [isConfirming, setIsConfirming] = useState(false);
  const [result, setResult] = useState<{ level: "info" | "error"; text: string }>();
  const runExport = async (write: () => Promise<string>) => {
    setIsConfirming(false);
    await waitForWrites();
    await write().then(
      (text) => setResult({ level: "info", text }),
      (error) => setResult({ level: "error", text: getErrorMessage(error) }),
    );
  };
  const downloadFile = async () => {
    const text = await getJson<string>("/api/watch/site-file", { directory });
    downloadUrl(`data:application/yaml;charset=utf-8,${encodeURIComponent(text)}`, "site.yaml");
    return "Start the next watch with: irinspect watch --site site.yaml";
  };
  const updateFile = async () => {
    const backupPath = await sendJson<string | null>("POST", "/api/watch/site-file", {
      directory,
      camera: camera.name,
    });
    if (!backupPath) return "Your site file already has these zones.";
    return `Your site file is updated. The earlier version is ${backupPath}.`;
  };
  return (
    <section class="stack compact">
      <h3>Site file</h3>
      <p class="muted small">A watch reads its zones from a site file when it starts.</p>
      {camera.site_path && (
        <Button icon={Save} onClick={() => setIsConfirming(true)}>
          Update my site file
        </Button>
      )}
      <Button icon={Download} onClick={() => runExport(downloadFile)}>
        Download site file
      </Button>
      {result && <Banner level={result.level}>{result.text}</Banner>}
      {isConfirming && (
        <Dialog title="Change your site file?" onClose={() => setIsConfirming(false)}>
          <div class="stack">
            <p>
              The zones of <b>{camera.name}</b> will be replaced in <b>{camera.site_path}</b>. A copy of the file as it
              is now will be kept beside it.
            </p>
            <div class="row end">
              <Button onClick={() => setIsConfirming(false)}>Cancel</Button>
              <Button variant="primary" onClick={() => runExport(updateFile)}>
                Change the file
              </Button>
            </div>
          </div>
        </Dialog>
      )}
    </section>
  );
}
