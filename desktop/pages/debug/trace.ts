// The page's copy of the trace, which grows by asking only for what is new.

import type { TracedCall } from "../generated";
import * as shell from "../shell";
import { sentenceCase } from "../wording";

/** Older calls are dropped, so that a window that is left open for days does not keep growing. */
const MAX_CALLS = 20_000;

/** A traced call, with a number that identifies it in the page. */
export interface Call extends TracedCall {
  /** The page numbers the calls itself, because they have no id and two can share a time. */
  serial: number;
}

/** The values that a call must have to be listed. An empty field matches every call. */
export interface Filter {
  tool: string;
  status: string;
  workspace: string;
}

export const NO_FILTER: Filter = { tool: "", status: "", workspace: "" };

/** A filter's status that matches all but `ok`. It cannot clash, as error codes are capitals. */
export const ANY_FAILURE = "failed";

/**
 * Makes a loader that returns all calls, newest first. If no call is new, the loader returns the
 * same array as before.
 */
export function followTrace(): () => Promise<Call[]> {
  let calls: Call[] = [];
  let after: string | null = null;
  let serial = 0;

  return async () => {
    const reply = await shell.ask({ type: "trace", after });
    after = reply.position;
    if (reply.calls.length > 0) {
      const newCalls = reply.calls.map((call) => ({ ...call, serial: serial++ }));
      calls = newCalls.reverse().concat(calls).slice(0, MAX_CALLS);
    }
    return calls;
  };
}

/** Names `ok`, or an error's code, in words. */
export function outcomeName(status: string): string {
  const names: Partial<Record<string, string>> = { ok: "OK", IO: "System error" };
  return names[status] ?? sentenceCase(status.toLowerCase());
}

export function matchesFilter(call: Call, { tool, status, workspace }: Filter): boolean {
  const hasStatus = status === ANY_FAILURE ? call.status !== "ok" : call.status === status;
  return (
    (tool === "" || call.tool === tool) &&
    (status === "" || hasStatus) &&
    (workspace === "" || call.workspace === workspace)
  );
}

/** Returns the values that each field of a filter can take, sorted. */
export function filterChoices(calls: Call[]): Record<keyof Filter, string[]> {
  const distinct = (field: keyof Filter): string[] =>
    [...new Set(calls.map((call) => call[field]))].sort();
  return { tool: distinct("tool"), status: distinct("status"), workspace: distinct("workspace") };
}
