// The controls that all screens share. Their styles are in styles/controls.css.
import { signal } from "@preact/signals";
import { CircleAlert, LoaderCircle, type LucideIcon, X } from "lucide-preact";
import type { ButtonHTMLAttributes, ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import type { Resource } from "./hooks.ts";

import { dismissNotification, notifications } from "./notifications.ts";

/** A modal dialog makes the rest of the page inert, so an open one shows the notifications itself. */
export const openDialogCount = signal(0);

interface ButtonProps extends Omit<ButtonHTMLAttributes, "icon" | "onClick"> {
  icon?: LucideIcon;
  variant?: "primary" | "danger" | "quiet";
  /** The accessible name and tooltip of a button without text. */
  label?: string;
  /** The key that does the same, for display. */
  shortcut?: string;
  isBusy?: boolean;
  /** Whether each click of a double click, and each repeat of a held Enter, counts. By default only the first does. */
  isRepeatable?: boolean;
  onClick?: () => unknown;
}

export function Button(props: ButtonProps) {
  const { icon, variant, label, shortcut, isBusy, isRepeatable, onClick, children, ...attributes } = props;
  const Icon = isBusy ? LoaderCircle : icon;
  return (
    <button
      type="button"
      aria-label={label}
      aria-busy={isBusy}
      aria-keyshortcuts={shortcut}
      title={label && (shortcut ? `${label} (${shortcut})` : label)}
      {...attributes}
      class={["button", variant, !children && "icon-only", attributes.class].filter(Boolean).join(" ")}
      onKeyDown={(event) => event.repeat && event.key === "Enter" && !isRepeatable && event.preventDefault()}
      onClick={(event) => (isBusy || (event.detail > 1 && !isRepeatable) ? event.preventDefault() : onClick?.())}
    >
      {Icon && <Icon size={16} class={isBusy ? "spinner" : undefined} />}
      {children}
      {children && shortcut && (
        <span aria-hidden="true">
          <kbd>{shortcut}</kbd>
        </span>
      )}
    </button>
  );
}

/** A label above the one form control in `children`. */
export function Field({ label, hint, children }: { label: string; hint?: string; children: ComponentChildren }) {
  return (
    <div class="field">
      {/* biome-ignore lint/a11y/noLabelWithoutControl: the control is in `children` */}
      <label>
        <span>{label}</span>
        {children}
      </label>
      {hint && <small>{hint}</small>}
    </div>
  );
}

export function Banner({ level, children }: { level: "info" | "warning" | "error"; children: ComponentChildren }) {
  return (
    <div class={`banner ${level}`} role={level === "error" ? "alert" : "note"}>
      <CircleAlert size={16} />
      <div>{children}</div>
    </div>
  );
}

export function Badge({ colour, children }: { colour?: string; children: ComponentChildren }) {
  return (
    <span class="badge" style={{ "--badge-colour": colour }}>
      {children}
    </span>
  );
}

export function EmptyState(props: { icon: LucideIcon; title: string; children?: ComponentChildren }) {
  return (
    <div class="empty-state">
      <props.icon size={36} strokeWidth={1.5} />
      <h2>{props.title}</h2>
      {props.children}
    </div>
  );
}

/** What a screen shows while `resource` has no data: a spinner, or its error. */
export function Placeholder({ resource }: { resource: Omit<Resource<unknown>, "data"> }) {
  if (!resource.error) {
    return (
      <div class="empty-state loading" role="status">
        <LoaderCircle size={28} class="spinner" />
        Loading…
      </div>
    );
  }
  return (
    <EmptyState icon={CircleAlert} title="This could not be loaded">
      <p role="alert">{resource.error}</p>
      <Button onClick={resource.reload}>Try again</Button>
    </EmptyState>
  );
}

/** A modal dialog, which is open while it is rendered. */
export function Dialog(props: { title: string; onClose: () => void; children: ComponentChildren }) {
  const dialogRef = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => {
    const dialog = dialogRef.current;
    dialog?.showModal();
    openDialogCount.value++;
    return () => {
      dialog?.close(); // restores the focus
      openDialogCount.value--;
    };
  }, []);
  return (
    <dialog ref={dialogRef} aria-labelledby={titleId} onCancel={props.onClose}>
      <h2 id={titleId}>{props.title}</h2>
      {props.children}
      <Button class="dialog-close" variant="quiet" icon={X} label="Close" onClick={props.onClose} />
      <NotificationList />
    </dialog>
  );
}

export function NotificationList() {
  return (
    <div class="notifications" aria-live="polite">
      {notifications.value.map((notification) => (
        <div
          key={notification.message}
          class={notification.isError ? "notification error" : "notification"}
          role={notification.isError ? "alert" : undefined}
        >
          <span>{notification.message}</span>
          {notification.isError && (
            <Button variant="quiet" icon={X} label="Dismiss" onClick={() => dismissNotification(notification)} />
          )}
        </div>
      ))}
    </div>
  );
}
