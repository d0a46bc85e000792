// Everything that the pages can ask of the Rust shell. Allowing a request is not among it: only
// the native dialog can, so nothing that a page shows is able to approve itself.

import { invoke } from "@tauri-apps/api/core";

import type { Overview, PanelQuery, PanelReply } from "./generated";

/** A query that a page may send. No page asks for a status, since the overview includes it. */
type Query = Exclude<PanelQuery, { type: "status" }>;

/** A query that gets a reply of the same name. */
type DataQuery = Extract<Query, { type: PanelReply["type"] }>;

/** A query that takes changes back. */
export type UndoQuery = Extract<Query, { type: "undo" | "revert" }>;

/** A query that only changes something, and gets no data back. */
type ActionQuery = Exclude<Query, DataQuery | UndoQuery>;

/** The reply to the query of this type. */
export type ReplyTo<Type extends DataQuery["type"]> = Extract<PanelReply, { type: Type }>;

export function overview(): Promise<Overview> {
  return invoke("overview");
}

/** Sends a query, and resolves to the reply of the same name. */
export function ask<Asked extends DataQuery>(query: Asked): Promise<ReplyTo<Asked["type"]>> {
  return invoke("ask", { query });
}

/** Sends a query that changes something, and resolves when that is done. */
export async function perform(query: ActionQuery): Promise<void> {
  await invoke("ask", { query });
}

export function undo(query: UndoQuery): Promise<ReplyTo<"undo">> {
  return invoke("ask", { query });
}

/** Adds a folder to the list. With no path, the person picks the folder in a dialog. */
export function addWorkspace(path: string | null): Promise<void> {
  return invoke("add_workspace", { path });
}

export function forgetWorkspace(path: string): Promise<void> {
  return invoke("forget_workspace", { path });
}

/** Starts a workspace's HTTP endpoint on a port, or stops it if the port is null. */
export function setEndpoint(path: string, port: number | null): Promise<void> {
  return invoke("set_endpoint", { path, port });
}

/** Starts to install a language's server. The overview has the progress. */
export function installServer(language: string): Promise<void> {
  return invoke("install_server", { language });
}

export function openDevServer(url: string): Promise<void> {
  return invoke("open_dev_server", { url });
}

export function deny(id: string): Promise<void> {
  return invoke("deny", { id });
}

/** Brings the request's native dialog to the front. */
export function review(id: string): Promise<void> {
  return invoke("review", { id });
}

export function copy(text: string): Promise<void> {
  return invoke("copy", { text });
}

export function quit(): Promise<void> {
  return invoke("quit");
}

/** Returns the text of a failure, which may begin with an error's code. */
export function messageOf(rejection: unknown): string {
  return rejection instanceof Error ? rejection.message : String(rejection);
}
