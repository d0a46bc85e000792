import { Radio } from "lucide-preact";
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";

import { ActionButton } from "../controls/ActionButton";
import { Failure } from "../controls/Callout";
import { EmptyState, PageHeader } from "../controls/Page";
import { Tabs } from "../controls/Tabs";
import { LIVE_POLL_MS, usePolled } from "../polling";
import { effectiveValue, useSettings } from "../settings/useSettings";
import { Calls } from "./Calls";
import { Catalogue } from "./Catalogue";
import { Statistics } from "./Statistics";
import { followTrace, NO_FILTER } from "./trace";
import { TraceSwitch } from "./TraceSwitch";

const TABS = ["Calls", "Statistics", "Tools"] as const;

/** The page that shows the trace of tool calls, its statistics and the catalogue of tools. */
export function DebugPage(): JSX.Element {
  const [tab, setTab] = useState<(typeof TABS)[number]>("Calls");
  const [filter, setFilter] = useState(NO_FILTER);

  const load = useMemo(() => followTrace(), []);
  const { value: calls, failure } = usePolled(load, LIVE_POLL_MS);

  const { settings, change } = useSettings(null);
  const setting = settings?.find(({ key }) => key === "trace");
  const level = setting && effectiveValue(setting);
  const setLevel = (next: string): Promise<void> => change("trace", [next]);

  function content(): JSX.Element | null {
    if (tab === "Tools") {
      return <Catalogue />;
    }
    if (!calls) {
      return null;
    }
    if (calls.length === 0) {
      return <NoCalls isOff={level === "off"} onTurnOn={() => setLevel("basic")} />;
    }
    if (tab === "Statistics") {
      return <Statistics calls={calls} />;
    }
    return <Calls calls={calls} filter={filter} onFilter={setFilter} />;
  }

  return (
    <>
      <PageHeader title="Debug">
        {level !== undefined && <TraceSwitch level={level} onChoose={setLevel} />}
      </PageHeader>
      <Failure message={failure} />
      <Tabs label="Debug views" names={TABS} open={tab} onOpen={setTab}>
        {content()}
      </Tabs>
    </>
  );
}

interface NoCallsProps {
  isOff: boolean;
  onTurnOn: () => Promise<void>;
}

function NoCalls({ isOff, onTurnOn }: NoCallsProps): JSX.Element {
  if (!isOff) {
    return (
      <EmptyState
        icon={Radio}
        title="No calls yet"
        advice="Have an agent use one of Workgate’s tools. Each call appears here as it ends."
      />
    );
  }
  return (
    <EmptyState
      icon={Radio}
      title="The trace is off"
      advice={
        "Turn it on to see every tool call with its timings. Basic records the names of " +
        "arguments; Detailed adds their values, with secrets redacted."
      }
    >
      <ActionButton look="primary" action={onTurnOn}>
        Turn on the trace
      </ActionButton>
    </EmptyState>
  );
}
