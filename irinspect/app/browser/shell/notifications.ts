import { signal } from "@preact/signals";

export interface Notification {
  message: string;
  isError: boolean;
}

const NOTICE_DURATION_MS = 4000;
export const notifications = signal<Notification[]>([]);

export function dismissNotification(notification: Notification): void {
  notifications.value = notifications.value.filter((other) => other !== notification);
}

/** Show `message` until the user dismisses it. */
export function showError(message: string): void {
  const others = notifications.value.filter((other) => other.isError && other.message !== message);
  notifications.value = [...others, { message, isError: true }];
}

/** Show `message` for a few seconds, in place of the previous notice. */
export function showNotice(message: string): void {
  const notification = { message, isError: false };
  notifications.value = [...notifications.value.filter((other) => other.isError), notification];
  setTimeout(() => dismissNotification(notification), NOTICE_DURATION_MS);
}
