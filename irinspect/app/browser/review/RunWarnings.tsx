import { signal } from "@preact/signals";
import { X } from "lucide-preact";
import { isConnected } from "../shell/api.ts";
import { Banner, Button } from "../shell/components.tsx";
import type { ReviewStore } from "./store.ts";

const dismissedKeys = signal<string[]>([]);

/** The run's warnings, until the user dismisses them, and a failure to read the run. */
export function RunWarnings({ store }: { store: ReviewStore }) {
  const getKey = (warning: string) => `${store.directory}\n${warning}`;
  const warnings = store.overview.value?.warnings.filter((text) => !dismissedKeys.value.includes(getKey(text))) ?? [];
  const dismissWarnings = () => {
    dismissedKeys.value = [...dismissedKeys.value, ...warnings.map(getKey)];
  };
  return (
    <div class="run-warnings">
      {store.error.value && isConnected.value && <Banner level="error">{store.error.value}</Banner>}
      {warnings.length > 0 && (
        <Banner level="warning">
          <span>{warnings.join(" ")}</span>
          <Button variant="quiet" icon={X} label="Hide these warnings" onClick={dismissWarnings} />
        </Banner>
      )}
    </div>
  );
}
