import { sendJson } from "../shell/api.ts";

export interface DirectoryEntry {
  path: string;
  name: string;
  content: "run" | "history" | null;
}

export interface RecentDirectory extends DirectoryEntry {
  type: "inspect" | "watch" | "history";
  time: string | null;
  is_running: boolean;
  is_complete: boolean;
}

/** Tell the server that the user has chosen `path`, so that it accepts requests for it. */
export const chooseDirectory = (path: string) =>
  sendJson<DirectoryEntry>("POST", "/api/directories/choose", {}, { path });

/** Return the last two parts of `path`. */
export const formatPathEnd = (path: string) => path.split(/[\\/]/).slice(-2).join(" / ");
