// Summarizes the runtimes of a workspace.

import type { RuntimeStatus, WorkspaceOverview, WorkspaceStatus } from "../generated";

/**
 * Returns the runtimes that clients can use. This leaves out the stand-ins that the app starts for
 * history and Undo, which serve no client and index nothing.
 */
export function servingRuntimes(workspace: WorkspaceOverview): RuntimeStatus[] {
  return workspace.runtimes.filter((runtime) => runtime.endpoint !== "desktop");
}

export function clientsOf(workspace: WorkspaceOverview): string[] {
  return servingRuntimes(workspace).flatMap((runtime) => runtime.clients);
}

/** Returns the workspace's status, preferably from a runtime that serves a client. */
export function statusOf(workspace: WorkspaceOverview): WorkspaceStatus | undefined {
  return (servingRuntimes(workspace)[0] ?? workspace.runtimes[0])?.workspaces[0];
}
