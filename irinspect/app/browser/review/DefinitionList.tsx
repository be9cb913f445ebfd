/** Texts by their titles. An entry without a text is left out. */
export function DefinitionList(props: { class: string; entries: Record<string, string | false | null | undefined> }) {
  return (
    <dl class={props.class}>
      {Object.entries(props.entries).map(
        ([title, text]) =>
          text && (
            <div key={title}>
              <dt>{title}</dt>
              <dd>{text}</dd>
            </div>
          ),
      )}
    </dl>
  );
}
