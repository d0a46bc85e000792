import type { JSX } from "preact";

import { Badge, toneOf } from "../controls/Badge";
import { Callout } from "../controls/Callout";
import { CodeBlock } from "../controls/CodeBlock";
import { Section } from "../controls/Page";
import { DiffView } from "../diff/DiffView";
import type { OperationDetail, Stage } from "../generated";
import { printable } from "../printable";
import { statusName } from "../wording";

interface Props {
  detail: OperationDetail;
  isUnfinished: boolean;
}

/** Shows what an operation changed, found and printed. */
export function OperationOutput({ detail, isUnfinished }: Props): JSX.Element {
  const { diff, stdout, stderr, stages, notes } = detail;
  if ([diff, stdout, stderr, stages, notes].every((part) => part.length === 0)) {
    return <p class="hint">{isUnfinished ? "No output yet." : "No output or changes to show."}</p>;
  }

  return (
    <>
      {notes.length > 0 && (
        <Callout tone="neutral">
          <p class="verbatim">{printable(notes.join("\n"))}</p>
        </Callout>
      )}
      {stages.length > 0 && (
        <Section title="Stages">
          <ul class="card rows">
            {stages.map((stage, index) => (
              <StageRow key={index} stage={stage} />
            ))}
          </ul>
        </Section>
      )}
      {stdout !== "" && (
        <Section title="Output">
          <CodeBlock label="Standard output" text={withLineFeeds(stdout)} followsEnd />
        </Section>
      )}
      {stderr !== "" && (
        <Section title="Error output">
          <CodeBlock label="Standard error" text={withLineFeeds(stderr)} followsEnd />
        </Section>
      )}
      {diff !== "" && (
        <Section title="Changes">
          <DiffView diff={diff} />
        </Section>
      )}
    </>
  );
}

function StageRow({ stage: { name, status, problems } }: { stage: Stage }): JSX.Element {
  return (
    <li class="stage">
      <strong class="grow">{printable(name)}</strong>
      <Badge tone={toneOf(status)}>{statusName(status)}</Badge>
      {problems.length > 0 && (
        <CodeBlock label={`Problems of ${printable(name)}`} text={problems.join("\n")} />
      )}
    </li>
  );
}

function withLineFeeds(output: string): string {
  return output.replaceAll("\r\n", "\n");
}
