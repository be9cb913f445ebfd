// The job that writes in `directory`. When it has finished, its result is opened.
import { Play } from "lucide-preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { ScreenProps } from "../screens.ts";
import { getErrorMessage, sendJson } from "../shell/api.ts";
import { Banner, Button, Placeholder } from "../shell/components.tsx";
import { useJson } from "../shell/hooks.ts";
import { formatRoute, navigate } from "../shell/router.ts";

interface Job {
  job_type: "survey" | "demo" | "history";
  source: string | null;
  state: "running" | "cancelled" | "failed" | "finished";
  done_count: number;
  total_count: number;
  error: string;
  result: string | null;
  is_stopping: boolean;
}

const POLL_INTERVAL_MS = 400;
const MIN_ESTIMATE_PERIOD_S = 3;
const TITLES = { survey: "Inspecting the survey", demo: "Preparing the demo", history: "Adding to the history" };
const END_TITLES: Partial<Record<Job["state"], string>> = {
  cancelled: "The inspection was cancelled",
  failed: "This could not be finished",
};

/** Return the time that `job` still needs, from its rate since this screen first saw it advance. */
function useRemainingTime(job?: Job): string {
  const firstSample = useRef<{ timeS: number; doneCount: number }>(null);
  if (job?.state !== "running" || !job.done_count) {
    firstSample.current = null;
    return "";
  }
  const timeS = performance.now() / 1000;
  firstSample.current ??= { timeS, doneCount: job.done_count };
  const periodS = timeS - firstSample.current.timeS;
  const stepCount = job.done_count - firstSample.current.doneCount;
  if (periodS < MIN_ESTIMATE_PERIOD_S || stepCount <= 0) return "";
  const minutes = ((job.total_count - job.done_count) * periodS) / stepCount / 60;
  return minutes < 1 ? "Less than a minute left" : `About ${Math.round(minutes)} min left`;
}

export function ProgressScreen({ directory }: ScreenProps) {
  const resource = useJson<Job>("/api/surveys/job", { directory }, POLL_INTERVAL_MS);
  const [request, setRequest] = useState<{ isBusy?: boolean; error?: string }>({});
  const job = resource.data;
  const remainingTime = useRemainingTime(job);
  useEffect(() => {
    if (job?.state === "finished") navigate("", { directory: job.result }, { replace: true });
  }, [job?.state]);
  if (!job) return <Placeholder resource={resource} />;

  const sendCommand = async (path: string) => {
    setRequest({ isBusy: true });
    try {
      await sendJson("POST", path, { directory }, {});
      setRequest({});
    } catch (error) {
      setRequest({ error: getErrorMessage(error) });
    }
    resource.reload();
  };
  const isSurvey = job.job_type === "survey";
  const hasRun = isSurvey && job.source === directory;
  const backScreen = isSurvey ? (hasRun ? "setup" : "new") : job.source ? "report" : "";
  const isReading = job.done_count < job.total_count;
  const countText = `${job.done_count} of ${job.total_count}${isSurvey ? " files" : ""}`;
  const statusText = isReading ? countText : job.total_count ? "Writing the results…" : "Starting…";
  return (
    <div class="page narrow-page">
      <section class="panel stack job-panel">
        <div>
          <h1>{END_TITLES[job.state] ?? TITLES[job.job_type]}</h1>
          <p class="muted">{directory}</p>
        </div>
        {job.state !== "failed" && (
          <>
            <progress
              aria-label="Progress"
              class={job.state === "running" && !isReading ? "indeterminate" : undefined}
              value={job.done_count}
              max={job.total_count || 1}
            />
            <div class="row spread" role="status">
              <b>{job.state === "cancelled" ? countText : statusText}</b>
              <span class="muted">{isReading && remainingTime}</span>
            </div>
          </>
        )}
        {job.state === "cancelled" && <p>The finished files are saved. You can resume now or on another day.</p>}
        {(request.error || job.error) && <Banner level="error">{request.error || job.error}</Banner>}
        <div class="row end">
          {job.state === "running" && isSurvey && (
            <Button isBusy={job.is_stopping || request.isBusy} onClick={() => sendCommand("/api/surveys/cancel")}>
              {job.is_stopping ? "Cancelling…" : "Cancel"}
            </Button>
          )}
          {END_TITLES[job.state] && (
            <a class="button" href={formatRoute(backScreen, { directory: job.source })}>
              {isSurvey ? "Back to the conditions" : "Back"}
            </a>
          )}
          {END_TITLES[job.state] && hasRun && (
            <Button
              variant="primary"
              icon={Play}
              isBusy={request.isBusy}
              onClick={() => sendCommand("/api/surveys/start")}
            >
              Resume
            </Button>
          )}
        </div>
      </section>
    </div>
  );
}
