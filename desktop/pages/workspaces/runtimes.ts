// Summarizes the runtimes of a workspace.

import type { DevServer, RuntimeStatus, WorkspaceOverview, WorkspaceStatus } from "../generated";

/**
 * Returns the runtimes that clients can use. This leaves out the stand-ins that the app starts for
 * history and Undo, which serve no client and index nothing.
 */
export function servingRuntimes(workspace: WorkspaceOverview): RuntimeStatus[] {
  return workspace.runtimes.filter((runtime) => runtime.endpoint !== "desktop");
}

/** Returns the clients that are known to be there, which an idle one is not. */
export function activeClients({ clients, idleClients }: RuntimeStatus): string[] {
  return clients.filter((client) => !idleClients.includes(client));
}

export function clientsOf(workspace: WorkspaceOverview): string[] {
  return servingRuntimes(workspace).flatMap(activeClients);
}

export function devServersOf({ runtimes }: WorkspaceOverview): DevServer[] {
  return runtimes.flatMap(({ workspaces }) => workspaces).flatMap(({ devServers }) => devServers);
}

/** Returns the workspace in which an agent has last changed something, if there is any. */
export function withLatestWork(workspaces: WorkspaceOverview[]): WorkspaceOverview | undefined {
  const timeOf = (workspace: WorkspaceOverview): number =>
    Date.parse(statusOf(workspace)?.latestWork ?? "");
  const withWork = workspaces.filter((workspace) => timeOf(workspace) > 0);
  return withWork.sort((one, other) => timeOf(other) - timeOf(one))[0];
}

/** Returns the workspace's status, preferably from a runtime that serves a client. */
export function statusOf(workspace: WorkspaceOverview): WorkspaceStatus | undefined {
  return (servingRuntimes(workspace)[0] ?? workspace.runtimes[0])?.workspaces[0];
}
