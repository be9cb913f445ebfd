// Drawing the zones of each camera. The route's `camera` is the selected one.
import { Cctv, ImageOff, Plus, Trash2, Undo2 } from "lucide-preact";
import { useRef, useState } from "preact/hooks";
import { formatCount, formatTime } from "../review/format.ts";
import { ListRow } from "../review/ListRow.tsx";
import type { ScreenProps } from "../screens.ts";
import { buildUrl, sendJson, trackWrite } from "../shell/api.ts";
import { Banner, Button, EmptyState, Placeholder } from "../shell/components.tsx";
import { type EditableResource, useJson, useShortcuts } from "../shell/hooks.ts";
import { navigate } from "../shell/router.ts";
import { VirtualList } from "../shell/VirtualList.tsx";
import type { Point } from "../viewer/geometry.ts";
import { useImage, Viewer, type ViewerControls } from "../viewer/Viewer.tsx";
import { SiteFileSection } from "./SiteFileSection.tsx";
import type { CameraZones, Zone } from "./types.ts";
import { MIN_VERTEX_COUNT, SNAP_DISTANCE_PX, ZONE_TYPES, ZoneOverlay } from "./ZoneOverlay.tsx";

interface ZoneEditorProps {
  directory: string;
  item: CameraZones;
  cameras: EditableResource<CameraZones[]>;
}

/** Return the zones to show, which include changes that are being saved, and the functions that change them. */
function useZones({ directory, item, cameras }: ZoneEditorProps) {
  const [unsavedZones, setUnsavedZones] = useState<Zone[]>();
  // Writes run one at a time, and each has the revision that the previous one produced.
  const writes = useRef({ queue: Promise.resolve(true), pendingCount: 0, revision: item.revision }).current;
  if (!writes.pendingCount) writes.revision = item.revision;
  const sendChange = (method: "PUT" | "POST", path: string, zones?: Zone[]) => {
    writes.pendingCount++;
    writes.queue = writes.queue.then(async () => {
      const [parameters, body] = [
        { directory, camera: item.camera.name },
        { zones, revision: writes.revision },
      ];
      const result = await trackWrite(() => sendJson<CameraZones[]>(method, path, parameters, body));
      if (result) {
        writes.revision = result.find(({ camera }) => camera.name === item.camera.name)?.revision ?? null;
        cameras.setData(result);
      }
      cameras.reload();
      if (--writes.pendingCount === 0) setUnsavedZones(undefined);
      return Boolean(result);
    });
    return writes.queue;
  };
  const saveZones = (zones: Zone[]) => {
    setUnsavedZones(zones);
    return sendChange("PUT", "/api/watch/zones", zones);
  };
  const undoChange = () => item.revision && sendChange("POST", "/api/watch/zones/undo");
  return { zones: unsavedZones ?? item.zones, previewZones: setUnsavedZones, saveZones, undoChange };
}

function createZone(zone_type: Zone["zone_type"], zones: Zone[]): Zone {
  for (let number = 1; ; number++) {
    const name = `${ZONE_TYPES[zone_type].title} ${number}`;
    if (!zones.some((zone) => zone.name === name)) return { name, zone_type, polygon: [] };
  }
}

function ZoneEditor(props: ZoneEditorProps) {
  const { directory, item } = props;
  const { zones, previewZones, saveZones, undoChange } = useZones(props);
  const [newZone, setNewZone] = useState<Zone>();
  const controlsRef = useRef<ViewerControls>(null);
  const image = useImage(buildUrl("/api/watch/camera-image", { directory, camera: item.camera.name }));
  const { naturalWidth: width = 16, naturalHeight: height = 9 } = image.data ?? {};
  const canFinish = newZone && newZone.polygon.length >= MIN_VERTEX_COUNT;

  const finishZone = async () => {
    if (!canFinish) return;
    setNewZone(undefined);
    if (!(await saveZones([...zones, newZone]))) setNewZone(newZone);
  };
  const addVertex = (point: Point) => {
    if (!newZone) return;
    const isNear = newZone.polygon.map(
      ([x, y]) =>
        Math.hypot(x * width - point.x, y * height - point.y) * (controlsRef.current?.scale ?? 1) < SNAP_DISTANCE_PX,
    );
    if (isNear[0]) finishZone();
    else if (!isNear.at(-1))
      setNewZone({ ...newZone, polygon: [...newZone.polygon, [point.x / width, point.y / height]] });
  };
  useShortcuts(
    newZone
      ? {
          Enter: finishZone,
          Escape: () => setNewZone(undefined),
          Backspace: () => setNewZone({ ...newZone, polygon: newZone.polygon.slice(0, -1) }),
        }
      : { u: undoChange, "Ctrl+z": undoChange },
  );
  return (
    <>
      {image.error ? (
        <div class="stage stage-placeholder">
          <EmptyState icon={ImageOff} title="No image of this camera">
            <p>It has given no frame that the run could keep.</p>
            <Button onClick={image.reload}>Try again</Button>
          </EmptyState>
        </div>
      ) : (
        <Viewer
          label={`Image of ${item.camera.name}`}
          image={image.data}
          width={width}
          height={height}
          controlsRef={controlsRef}
          onClick={newZone && addVertex}
        >
          {image.data &&
            zones.map((zone, index) => (
              <ZoneOverlay
                key={index}
                zone={zone}
                onChange={
                  newZone
                    ? undefined
                    : (polygon, isFinal) =>
                        (isFinal ? saveZones : previewZones)(zones.with(index, { ...zone, polygon }))
                }
              />
            ))}
          {newZone && <ZoneOverlay zone={newZone} isOpen />}
        </Viewer>
      )}
      <aside class="workspace-panel" aria-label="Zones">
        <div class="panel-sections">
          <section class="stack compact">
            <h3>Zones</h3>
            {zones.length === 0 && <p class="muted small">With no work area, the rules apply in the whole image.</p>}
            {zones.map((zone, index) => (
              <div key={zone.name} class="editor-row" style={{ "--shape-colour": ZONE_TYPES[zone.zone_type].colour }}>
                <input
                  aria-label={`Name of zone ${index + 1}`}
                  title={ZONE_TYPES[zone.zone_type].title}
                  maxLength={100}
                  defaultValue={zone.name}
                  onChange={(event) =>
                    saveZones(zones.with(index, { ...zone, name: event.currentTarget.value.trim() }))
                  }
                />
                <Button
                  variant="quiet"
                  icon={Trash2}
                  label={`Delete ${zone.name}`}
                  onClick={() => saveZones(zones.toSpliced(index, 1))}
                />
              </div>
            ))}
            {newZone ? (
              <>
                <Banner level="info">Click each corner on the ground. Backspace removes the last one.</Banner>
                <div class="row">
                  <Button variant="primary" shortcut="Enter" disabled={!canFinish} onClick={finishZone}>
                    Finish
                  </Button>
                  <Button shortcut="Esc" onClick={() => setNewZone(undefined)}>
                    Cancel
                  </Button>
                </div>
              </>
            ) : (
              (["work_area", "restricted"] as const).map((type) => (
                <Button
                  key={type}
                  icon={Plus}
                  disabled={!image.data}
                  onClick={() => setNewZone(createZone(type, zones))}
                >
                  Add {ZONE_TYPES[type].title.toLowerCase()}
                </Button>
              ))
            )}
            {item.edited_at && (
              <div class="row spread">
                <span class="muted small">
                  {item.edited_by}, {formatTime(item.edited_at)}
                </span>
                <Button variant="quiet" icon={Undo2} shortcut="U" onClick={undoChange}>
                  Undo
                </Button>
              </div>
            )}
          </section>
          <SiteFileSection key={item.revision} directory={directory} camera={item.camera} />
        </div>
      </aside>
    </>
  );
}

export function ZonesScreen({ directory, parameters }: ScreenProps) {
  const cameras = useJson<CameraZones[]>("/api/watch/cameras", { directory });
  if (!cameras.data) return <Placeholder resource={cameras} />;
  const item = cameras.data.find(({ camera }) => camera.name === parameters.camera) ?? cameras.data[0];
  if (!item) {
    return (
      <EmptyState icon={Cctv} title="This run has no cameras">
        <p>Zones belong to a camera or a video. This run checked only separate photos.</p>
      </EmptyState>
    );
  }
  return (
    <div class="workspace">
      <div class="run-warnings" />
      <aside class="workspace-list">
        <div class="list-header">
          <h2>Cameras</h2>
        </div>
        <VirtualList
          label="Cameras"
          items={cameras.data}
          selectedIndex={cameras.data.indexOf(item)}
          renderItem={({ camera, zones, revision }) => (
            <ListRow
              title={camera.name}
              value=""
              subtitle={formatCount(zones.length, "zone")}
              status={revision && "Edited"}
            />
          )}
          onSelect={({ camera }) => navigate("zones", { directory, camera: camera.name }, { replace: true })}
        />
      </aside>
      <ZoneEditor key={item.camera.name} directory={directory} item={item} cameras={cameras} />
    </div>
  );
}
