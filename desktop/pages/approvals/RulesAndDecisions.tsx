// The lists of lasting rules and of past approval decisions.

import type { JSX } from "preact";

import { ActionButton } from "../controls/ActionButton";
import { Badge, type Tone } from "../controls/Badge";
import { Section } from "../controls/Page";
import type { ApprovalDecision, LastingRule, RequestState } from "../generated";
import { printable } from "../printable";
import * as shell from "../shell";
import { folderName, formatTime, inPlainWords } from "../wording";

/** How a decision's verdict is shown: as a badge, and a reason in words. */
interface VerdictDisplay {
  tone: Tone;
  label: string;
  reason: string;
}

/** How each state of a request is shown. Where it has no reason, the runtime's verdict gives one. */
const STATES: Record<RequestState, Omit<VerdictDisplay, "reason"> & { reason?: string }> = {
  asked: { tone: "neutral", label: "Waiting", reason: "Not answered yet" },
  approved: { tone: "live", label: "Allowed, not yet run", reason: "It runs if it is tried again" },
  used: { tone: "good", label: "Allowed" },
  never_used: { tone: "neutral", label: "Allowed, never run", reason: "Nothing was done" },
  denied: { tone: "bad", label: "Denied", reason: "You denied it" },
  expired: { tone: "caution", label: "Expired", reason: "Nobody answered in time" },
  withdrawn: { tone: "neutral", label: "Withdrawn", reason: "It ended before you answered" },
};

/** Release 1 recorded a person's answers without a state, in these words. */
const PERSON_VERDICTS: Partial<Record<string, VerdictDisplay>> = {
  "the person answered once": { tone: "good", label: "Allowed", reason: "You allowed it once" },
  "the person answered always": { tone: "good", label: "Allowed", reason: "You made it a rule" },
  "the person answered deny": { tone: "bad", label: "Denied", reason: "You denied it" },
};

interface RulesProps {
  rules: LastingRule[];
  onChanged: () => Promise<void>;
}

export function LastingRules({ rules, onChanged }: RulesProps): JSX.Element {
  async function revoke(id: string): Promise<string> {
    await shell.perform({ type: "revoke", id });
    await onChanged();
    return "Revoked. You will be asked again.";
  }

  return (
    <Section title="Lasting rules">
      <ul class="card rows">
        {rules.map(({ id, workspace, rule }) => (
          <li key={id}>
            <div class="grow">
              <p>{printable(rule)}</p>
              <code class="hint">{printable(workspace)}</code>
            </div>
            <ActionButton label={`Revoke ${printable(rule)}`} action={() => revoke(id)}>
              Revoke
            </ActionButton>
          </li>
        ))}
        {rules.length === 0 && (
          <li class="hint">None. What you always allow in a dialog can be revoked here.</li>
        )}
      </ul>
    </Section>
  );
}

export function Decisions({ decisions }: { decisions: ApprovalDecision[] }): JSX.Element {
  const paths = [...new Set(decisions.map(({ workspace }) => workspace))];
  return (
    <Section
      title="Past decisions"
      hint="The latest, of those that “workgate approvals audit” lists."
    >
      <ul class="card rows">
        {decisions.map((decision, index) => (
          <DecisionRow
            key={index}
            decision={decision}
            folder={folderName(decision.workspace, paths)}
          />
        ))}
        {decisions.length === 0 && <li class="hint">None yet. Every answer is recorded here.</li>}
      </ul>
    </Section>
  );
}

function DecisionRow({
  decision,
  folder,
}: {
  decision: ApprovalDecision;
  folder: string;
}): JSX.Element {
  const { time, workspace, client, tool, subject } = decision;
  const { tone, label, reason } = describeVerdict(decision);
  return (
    <li class="decision">
      <div>
        <Badge tone={tone}>{label}</Badge>
      </div>
      <div class="grow">
        <code class="verbatim">{printable(subject)}</code>
        <p class="hint">
          {printable(client)} · {printable(tool)} ·{" "}
          <span title={printable(workspace)}>{folder}</span> · {reason}
        </p>
      </div>
      <time class="hint" dateTime={time}>
        {formatTime(time)}
      </time>
    </li>
  );
}

function describeVerdict({ state, verdict }: ApprovalDecision): VerdictDisplay {
  const reason = inPlainWords(verdict.replace("by an approver", "by you")).replace(/\.$/, "");
  if (state !== null) {
    return { reason, ...STATES[state] };
  }
  if (verdict.startsWith("allowed by")) {
    return { tone: "good", label: "Allowed", reason };
  }
  if (/^(APPROVAL_PENDING|CONFIRMATION_REQUIRED)/.test(verdict)) {
    return { tone: "neutral", label: "Asked", reason };
  }
  return PERSON_VERDICTS[verdict] ?? { tone: "bad", label: "Refused", reason };
}
