import { ShieldCheck } from "lucide-preact";
import type { JSX } from "preact";

import { Failure } from "../controls/Callout";
import { EmptyState, PageHeader, Section } from "../controls/Page";
import type { ApprovalRequest } from "../generated";
import { LIVE_POLL_MS, reuseIfEqual, usePolled } from "../polling";
import * as shell from "../shell";
import { Grants } from "./Grants";
import { Decisions, LastingRules } from "./RulesAndDecisions";
import { WaitingRequest } from "./WaitingRequest";

const loadRecords = reuseIfEqual(() => shell.ask({ type: "ledger" }));

/** The page that shows the waiting requests, the standing permissions and the past decisions. */
export function ApprovalsPage({ requests }: { requests: ApprovalRequest[] }): JSX.Element {
  const { value: records, failure, refresh } = usePolled(loadRecords, LIVE_POLL_MS);

  return (
    <>
      <PageHeader title="Approvals" />
      <Failure message={failure} />
      <div class="pane column" tabIndex={0}>
        {requests.length > 0 ? (
          <Section title="Waiting" hint="A request can be allowed only in its own dialog.">
            {requests.map((request) => (
              <WaitingRequest key={request.id} request={request} />
            ))}
          </Section>
        ) : (
          <div class="card">
            <EmptyState
              icon={ShieldCheck}
              title="Nothing is waiting"
              advice={
                "Leave Workgate running. When an agent wants to do something risky, a dialog " +
                "asks you first, and the request appears here in full."
              }
            />
          </div>
        )}
        {records && (
          <>
            <LastingRules rules={records.rules} onChanged={refresh} />
            <Grants grants={records.grants} onChanged={refresh} />
            <Decisions decisions={records.decisions} />
          </>
        )}
      </div>
    </>
  );
}
