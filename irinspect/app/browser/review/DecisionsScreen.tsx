import { History, Undo2 } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import type { ScreenProps } from "../screens.ts";
import { getJson } from "../shell/api.ts";
import { Button, EmptyState, Placeholder } from "../shell/components.tsx";
import { useAsync } from "../shell/hooks.ts";
import { formatRoute } from "../shell/router.ts";
import { formatTime } from "./format.ts";
import { type ReviewStore, useReviewStore } from "./store.ts";
import type { Decision } from "./types.ts";

const PAGE_SIZE = 100;

function DecisionRow({ store, decision }: { store: ReviewStore; decision: Decision }) {
  const fault = store.getFault(decision.fault_ids[0]);
  return (
    <tr class={decision.is_undone ? "undone" : undefined}>
      <td class="muted">{formatTime(decision.decided_at)}</td>
      <td>{decision.reviewer}</td>
      <td class="description">{decision.description}</td>
      <td>
        {fault && (
          <a href={formatRoute("review", { directory: store.directory, finding: fault.observations[0].finding_id })}>
            #{fault.number}
          </a>
        )}
      </td>
      <td class="number">
        {decision.is_undone && "Undone"}
        {!decision.is_undone && decision.action !== "undo" && (
          <Button icon={Undo2} onClick={() => store.undoDecision(decision.decision_id)}>
            Undo
          </Button>
        )}
      </td>
    </tr>
  );
}

/** The log of decisions: who made each, and when. */
export function DecisionsScreen({ directory }: ScreenProps) {
  const store = useReviewStore(directory);
  const [limit, setLimit] = useState(PAGE_SIZE);
  const decisions = useAsync(directory, () => getJson<Decision[]>("/api/review/decisions", { directory, limit }));
  useEffect(decisions.reload, [store.overview.value?.revision, limit]);
  if (!decisions.data) return <Placeholder resource={decisions} />;
  if (decisions.data.length === 0) {
    return (
      <EmptyState icon={History} title="No decisions yet">
        <p>Each decision of the review appears here with its author and time, and can be undone.</p>
      </EmptyState>
    );
  }
  return (
    <div class="page">
      <h1>Decisions</h1>
      <div class="panel">
        <table class="decision-log">
          <thead>
            <tr>
              <th>When</th>
              <th>Who</th>
              <th>Decision</th>
              <th>Fault</th>
              <td />
            </tr>
          </thead>
          <tbody>
            {decisions.data.map((decision) => (
              <DecisionRow key={decision.decision_id} store={store} decision={decision} />
            ))}
          </tbody>
        </table>
      </div>
      {decisions.data.length >= limit && <Button onClick={() => setLimit(2 * limit)}>Show earlier decisions</Button>}
    </div>
  );
}
