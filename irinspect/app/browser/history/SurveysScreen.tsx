// The surveys of a history, and what the latest one missed or saw warming.
import { formatCount, formatKelvin } from "../review/format.ts";
import type { ScreenProps } from "../screens.ts";
import { Banner, Placeholder } from "../shell/components.tsx";
import { ComparisonImages } from "./components.tsx";
import { buildFileUrl, formatDate, useHistory } from "./history.ts";

const MAX_WARMED_COUNT = 20;

export function SurveysScreen({ directory }: ScreenProps) {
  const resource = useHistory(directory);
  const history = resource.data;
  if (!history) return <Placeholder resource={resource} />;
  const { surveys, missed_scenes, warmed_locations } = history;
  return (
    <div class="page">
      <h1>{history.title ? `Surveys of ${history.title}` : "Surveys"}</h1>
      {history.notes.map((note) => (
        <Banner key={note} level="warning">
          {note}
        </Banner>
      ))}
      <section class="panel stack">
        <table aria-label="Surveys">
          <thead>
            <tr>
              <th>Date</th>
              <th>Survey</th>
              <th class="number">Frames</th>
            </tr>
          </thead>
          <tbody>
            {surveys.toReversed().map(({ run_id, name, date, frame_count }) => (
              <tr key={run_id}>
                <td>{formatDate(date)}</td>
                <td>{name}</td>
                <td class="number">{frame_count}</td>
              </tr>
            ))}
          </tbody>
        </table>
        <p class="muted small">To add a survey, open it and use “Add to history” on its Report screen.</p>
      </section>
      {missed_scenes.length > 0 && (
        <section class="panel stack">
          <h2>Missed by the latest survey: {formatCount(missed_scenes.length, "scene")}</h2>
          <p class="muted">Nothing new is known of faults there. missed_scenes.csv in the history lists all of them.</p>
          <div class="missed-scenes">
            {missed_scenes.map(
              ({ scene_id, image_name, asset, file, date, open_fault_count }) =>
                image_name && (
                  <figure key={scene_id}>
                    <img
                      loading="lazy"
                      src={buildFileUrl(directory, image_name)}
                      alt="The last thermogram of the scene"
                    />
                    <figcaption>
                      <b>{asset ?? file}</b> {formatDate(date)}
                      {open_fault_count > 0 && (
                        <p class="overdue">{formatCount(open_fault_count, "unresolved fault")}</p>
                      )}
                    </figcaption>
                  </figure>
                ),
            )}
          </div>
        </section>
      )}
      {warmed_locations.slice(0, MAX_WARMED_COUNT).map(({ asset, file, rise_k, comparison }, index) => (
        <section key={index} class="panel stack">
          <h2>
            {asset ?? file} has warmed by {formatKelvin(rise_k)}
          </h2>
          <p class="muted">
            It has no finding and no grade. More load or sun can also cause this; check it in the next survey.
          </p>
          <ComparisonImages directory={directory} comparison={comparison} />
        </section>
      ))}
      {warmed_locations.length > MAX_WARMED_COUNT && (
        <p class="muted">
          report.html in the history shows {warmed_locations.length - MAX_WARMED_COUNT} more warmed locations.
        </p>
      )}
    </div>
  );
}
