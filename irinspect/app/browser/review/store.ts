// The page's copy of a run's review. It changes only by the server's responses: the page grades nothing.
import { computed, signal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { getErrorMessage, getJson, RequestError, sendJson, trackWrite } from "../shell/api.ts";
import { showNotice } from "../shell/notifications.ts";
import type { Change, Decision, Fault, Grade, Overview } from "./types.ts";

const POLL_INTERVAL_MS = 2000;
const CONFLICT_STATUS = 409;

export class ReviewStore {
  readonly directory: string;
  readonly overview = signal<Overview | null>(null);
  readonly error = signal<string | undefined>(undefined);
  readonly #faultsById = computed(() => new Map(this.overview.value?.faults.map((fault) => [fault.fault_id, fault])));
  readonly #faultsByFindingId = computed(() => {
    const faults = this.overview.value?.faults ?? [];
    return new Map(faults.flatMap((fault) => fault.observations.map(({ finding_id }) => [finding_id, fault] as const)));
  });
  /** Requests run one at a time, so that responses apply in order and each write has the previous one's revision. */
  #queue: Promise<unknown> = Promise.resolve();
  /** The number of times that the run was found changed by another tab or process. */
  #externalChangeCount = 0;
  /** For each fault that one of those changes altered, the count after it. */
  readonly #externalChangeCounts = new Map<string, number>();

  constructor(directory: string) {
    this.directory = directory;
  }

  getFault(faultId: string | undefined): Fault | undefined {
    return this.#faultsById.value.get(faultId ?? "");
  }

  getFaultOfFinding(findingId: string | undefined): Fault | undefined {
    return this.#faultsByFindingId.value.get(findingId ?? "");
  }

  getGrade(name: string | null): Grade | undefined {
    return this.overview.value?.grades.find((grade) => grade.name === name);
  }

  /** Load what other tabs and commands have changed. */
  refresh = (): Promise<void> =>
    this.#enqueue(() => this.#loadChanges()).catch((error) => {
      this.error.value = getErrorMessage(error);
    });

  /** Store `change`. If that fails, the error is shown and the result is undefined. */
  applyChange(change: Change): Promise<Decision | undefined> {
    return this.#write("/api/review/changes", { change }, change.action === "edit_fault" ? change.fault_id : undefined);
  }

  /** Undo a decision, by default the latest. */
  async undoDecision(decisionId?: number): Promise<Decision | undefined> {
    const decision = await this.#write("/api/review/undo", { decision_id: decisionId });
    if (decision) showNotice(decision.description);
    return decision;
  }

  /**
   * Send a write. It is refused if the run has changed elsewhere since the user asked for it, unless it edits only
   * `faultId` and that fault is still as the user saw it.
   */
  #write(path: string, body: object, faultId?: string): Promise<Decision | undefined> {
    const seenChangeCount = this.#externalChangeCount;
    const send = async (): Promise<Decision> => {
      const changeCount = faultId ? (this.#externalChangeCounts.get(faultId) ?? 0) : this.#externalChangeCount;
      if (changeCount > seenChangeCount) {
        throw new Error("This was changed in another tab or by a command. Check it, then repeat your change.");
      }
      const revision = this.overview.value?.revision;
      try {
        type Result = { decision: Decision; overview: Overview };
        const result = await sendJson<Result>("POST", path, { directory: this.directory }, { ...body, revision });
        this.overview.value = result.overview;
        return result.decision;
      } catch (error) {
        if (!(error instanceof RequestError && error.status === CONFLICT_STATUS)) throw error;
        await this.#loadChanges();
        if (this.overview.value?.revision === revision) throw error;
        return send();
      }
    };
    return trackWrite(() => this.#enqueue(send));
  }

  async #loadChanges(): Promise<void> {
    const parameters = { directory: this.directory, known_revision: this.overview.value?.revision };
    const overview = await getJson<Overview | null>("/api/review", parameters);
    this.error.value = undefined;
    if (!overview) return;
    const previousFaults = this.#faultsById.value;
    this.overview.value = overview;
    this.#externalChangeCount++;
    const serialise = (fault?: Fault) => JSON.stringify({ ...fault, number: 0 }); // other faults shift its number
    for (const [faultId, previous] of previousFaults) {
      if (serialise(previous) !== serialise(this.getFault(faultId))) {
        this.#externalChangeCounts.set(faultId, this.#externalChangeCount);
      }
    }
  }

  #enqueue<Result>(request: () => Promise<Result>): Promise<Result> {
    const result = this.#queue.then(request);
    this.#queue = Promise.allSettled([result]);
    return result;
  }
}

const stores = new Map<string, ReviewStore>();

/** Return the store of the run in `directory`, and keep it up to date. */
export function useReviewStore(directory: string): ReviewStore {
  const store = stores.get(directory) ?? new ReviewStore(directory);
  stores.set(directory, store);
  useEffect(() => {
    let timer: number | undefined;
    let isMounted = true;
    const poll = async () => {
      await store.refresh();
      if (isMounted) timer = window.setTimeout(poll, POLL_INTERVAL_MS);
    };
    poll();
    addEventListener("focus", store.refresh);
    return () => {
      isMounted = false;
      clearTimeout(timer);
      removeEventListener("focus", store.refresh);
    };
  }, [store]);
  return store;
}
