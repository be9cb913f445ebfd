import "./shell.css";
import { CircleAlert } from "lucide-preact";
import { useEffect, useErrorBoundary } from "preact/hooks";
import { type DirectoryType, SCREENS, type Screen, type ScreenProps } from "../screens.ts";
import { buildUrl, getErrorMessage, isConnected } from "./api.ts";
import { Banner, EmptyState, NotificationList, openDialogCount, Placeholder } from "./components.tsx";
import { useJson } from "./hooks.ts";
import { formatRoute, navigate, route } from "./router.ts";
import { ReviewerButton, SaveStatus } from "./status.tsx";

interface Session {
  reviewer: string;
  initial_directory: string | null;
}

interface DirectoryInfo {
  path: string;
  name: string;
  type: DirectoryType;
}

const SESSION_POLL_INTERVAL_MS = 3000;

/** The header, and the screen that the route selects. */
export function Shell() {
  const { directory = "", ...parameters } = route.value.parameters;
  const session = useJson<Session>("/api/session", {}, SESSION_POLL_INTERVAL_MS);
  const requestedScreen = SCREENS.find((screen) => screen.name === route.value.screen);
  const needsDirectory = directory !== "" && requestedScreen?.directoryType !== null;
  const directoryInfo = useJson<DirectoryInfo>(needsDirectory ? "/api/session/directory" : null, { directory });
  const screens = SCREENS.filter((screen) => screen.directoryType === (directoryInfo.data?.type ?? null));
  const screen = requestedScreen && screens.includes(requestedScreen) ? requestedScreen : screens[0];
  const initialDirectory = location.hash === "" && session.data?.initial_directory;

  useEffect(() => {
    if (initialDirectory) navigate("", { directory: initialDirectory }, { replace: true });
  }, [initialDirectory]);
  useEffect(() => {
    document.title = [screen?.title, directoryInfo.data?.name, "irinspect"].filter(Boolean).join(" · ");
  }, [screen, directoryInfo.data]);

  const isReady = session.data && !initialDirectory && (directoryInfo.data || !needsDirectory);
  return (
    <>
      <header class="app-header">
        <a class="brand" href={formatRoute("")} title="Start or open a survey">
          <img src={buildUrl("/static/logo.svg")} alt="" width={26} height={26} />
          irinspect
        </a>
        {directoryInfo.data && (
          <span class="directory-name" title={directory}>
            {directoryInfo.data.name}
          </span>
        )}
        <nav aria-label="Screens">
          {directoryInfo.data &&
            screens.map((entry) => (
              <a
                key={entry.name}
                href={formatRoute(entry.name, { directory })}
                aria-current={entry === screen ? "page" : undefined}
              >
                <entry.icon size={16} />
                {entry.title}
              </a>
            ))}
        </nav>
        <SaveStatus />
        {session.data && <ReviewerButton name={session.data.reviewer} onChange={session.reload} />}
      </header>
      {session.data && session.error && (
        <Banner level="error">
          {session.error} {!isConnected.value && "What was saved before is in the run."}
        </Banner>
      )}
      <main>
        {!isReady && <Placeholder resource={session.data ? directoryInfo : session} />}
        {isReady && screen && (
          <ScreenBoundary key={screen.name + directory} screen={screen} directory={directory} parameters={parameters} />
        )}
      </main>
      {openDialogCount.value === 0 && <NotificationList />}
    </>
  );
}

function ScreenBoundary({ screen, ...props }: ScreenProps & { screen: Screen }) {
  const [error] = useErrorBoundary(reportError);
  if (!error) return <screen.component {...props} />;
  return (
    <EmptyState icon={CircleAlert} title="This screen has stopped">
      <p role="alert">{getErrorMessage(error)}. Reload the page; what was saved is in the run.</p>
    </EmptyState>
  );
}
