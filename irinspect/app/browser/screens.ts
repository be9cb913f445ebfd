// Every screen of the app, in the order of the navigation bar. The first that fits a directory is its default.
import {
  CalendarDays,
  Cctv,
  ClipboardList,
  FileText,
  Flame,
  FolderPlus,
  History,
  Images,
  type LucideIcon,
  Pentagon,
  SquareDashed,
  Table2,
  TrendingUp,
} from "lucide-preact";
import type { ComponentType } from "preact";
import { BoxesScreen } from "./boxes/BoxesScreen.tsx";
import { SurveysScreen } from "./history/SurveysScreen.tsx";
import { TrendsScreen } from "./history/TrendsScreen.tsx";
import { WorkOrdersScreen } from "./history/WorkOrdersScreen.tsx";
import { ReportScreen } from "./report/ReportScreen.tsx";
import { DecisionsScreen } from "./review/DecisionsScreen.tsx";
import { FramesScreen } from "./review/FramesScreen.tsx";
import { ReviewScreen } from "./review/ReviewScreen.tsx";
import { ProgressScreen } from "./start/ProgressScreen.tsx";
import { SetupScreen } from "./start/SetupScreen.tsx";
import { StartScreen } from "./start/StartScreen.tsx";
import { EventsScreen } from "./watch/EventsScreen.tsx";
import { ZonesScreen } from "./watch/ZonesScreen.tsx";

export type DirectoryType = "inspect" | "watch" | "history";

export interface ScreenProps {
  /** The absolute path of the open run or history; empty on a screen that needs none. */
  directory: string;
  /** The other parameters of the route. */
  parameters: Record<string, string>;
}

export interface Screen {
  name: string;
  title: string;
  icon: LucideIcon;
  /** What the open directory must hold; `null` for a screen that needs no directory. */
  directoryType: DirectoryType | null;
  component: ComponentType<ScreenProps>;
}

export const SCREENS: Screen[] = [
  { name: "start", title: "Start", icon: FolderPlus, directoryType: null, component: StartScreen },
  { name: "new", title: "New survey", icon: FolderPlus, directoryType: null, component: SetupScreen },
  { name: "progress", title: "Progress", icon: FolderPlus, directoryType: null, component: ProgressScreen },
  { name: "review", title: "Review", icon: Flame, directoryType: "inspect", component: ReviewScreen },
  { name: "frames", title: "Frames", icon: Images, directoryType: "inspect", component: FramesScreen },
  { name: "boxes", title: "Equipment", icon: SquareDashed, directoryType: "inspect", component: BoxesScreen },
  { name: "setup", title: "Conditions", icon: Table2, directoryType: "inspect", component: SetupScreen },
  { name: "decisions", title: "Decisions", icon: History, directoryType: "inspect", component: DecisionsScreen },
  { name: "report", title: "Report", icon: FileText, directoryType: "inspect", component: ReportScreen },
  { name: "trends", title: "Faults", icon: TrendingUp, directoryType: "history", component: TrendsScreen },
  {
    name: "work-orders",
    title: "Work orders",
    icon: ClipboardList,
    directoryType: "history",
    component: WorkOrdersScreen,
  },
  { name: "surveys", title: "Surveys", icon: CalendarDays, directoryType: "history", component: SurveysScreen },
  { name: "events", title: "Events", icon: Cctv, directoryType: "watch", component: EventsScreen },
  { name: "zones", title: "Zones", icon: Pentagon, directoryType: "watch", component: ZonesScreen },
];
