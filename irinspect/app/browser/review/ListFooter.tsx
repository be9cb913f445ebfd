import { Keyboard, Undo2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { Button, Dialog } from "../shell/components.tsx";
import { useShortcuts } from "../shell/hooks.ts";

const SHORTCUTS = {
  Review: [
    ["↓ ↑", "Next, previous (or J, K)"],
    ["A R", "Accept, reject"],
    ["G", "Change the grade"],
    ["C T", "Comment, asset"],
    ["O", "Next observation"],
    ["M S", "Merge, split"],
    ["P", "Promote a candidate"],
    ["U", "Undo (or Ctrl+Z)"],
    ["/", "Search"],
    ["Esc", "Leave a field or a tool"],
  ],
  Measure: [
    ["+ - 0", "Zoom in, out, to fit"],
    ["1 2 3", "Spot, box, line profile"],
    ["F", "Move the reference"],
    ["N", "Add a finding"],
    ["← ↑ → ↓", "Move a tool's cursor"],
    ["Shift", "Move it by 10 pixels"],
    ["Enter", "Select the cursor's pixel"],
    ["Delete", "Delete the last measurement"],
    ["E", "Emissivity and distance"],
    ["H V", "Hide markers, photo"],
  ],
} as const;

/** Undo and the list of shortcuts, below the list of faults or of frames. */
export function ListFooter({ onUndo }: { onUndo: () => void }) {
  const [showsHelp, setShowsHelp] = useState(false);
  useShortcuts({ u: onUndo, "Ctrl+z": onUndo, "?": () => setShowsHelp(true) });
  return (
    <div class="list-footer">
      <Button variant="quiet" icon={Undo2} shortcut="U" onClick={onUndo}>
        Undo
      </Button>
      <Button variant="quiet" icon={Keyboard} shortcut="?" onClick={() => setShowsHelp(true)}>
        Keys
      </Button>
      {showsHelp && (
        <Dialog title="Keyboard shortcuts" onClose={() => setShowsHelp(false)}>
          <div class="shortcut-groups">
            {Object.entries(SHORTCUTS).map(([title, shortcuts]) => (
              <section key={title}>
                <h3>{title}</h3>
                {shortcuts.map(([keys, description]) => (
                  <p key={keys}>
                    {description}
                    <span>
                      {keys.split(" ").map((key) => (
                        <kbd key={key}>{key}</kbd>
                      ))}
                    </span>
                  </p>
                ))}
              </section>
            ))}
          </div>
        </Dialog>
      )}
    </div>
  );
}
