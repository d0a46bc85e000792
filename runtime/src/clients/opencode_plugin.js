// Passes opencode's events to `workgate hook`. `workgate install` writes this file anew.

import { spawn } from "node:child_process";
import { resolve } from "node:path";

const TIMEOUT_MS = 30_000;

/**
 * Runs the hook, and returns its reply. That is undefined if the hook could not run.
 * @param {object} event
 * @returns {Promise<Record<string, any> | undefined>}
 */
function runHook(event) {
  return new Promise((done) => {
    const [program, ...words] = COMMAND;
    const hook = spawn(program, words, { stdio: ["pipe", "pipe", "ignore"], timeout: TIMEOUT_MS });
    let output = "";
    hook.stdout.setEncoding("utf8").on("data", (text) => (output += text));
    hook.on("error", () => done(undefined));
    hook.on("close", (code) => {
      done(code === 0 ? (JSON.parse(output || "{}").hookSpecificOutput ?? {}) : undefined);
    });
    hook.stdin.on("error", () => {}).end(JSON.stringify(event));
  });
}

/** @param {{ directory: string }} context */
export const Workgate = async ({ directory }) => {
  // A subagent has a session of its own, and its work belongs to the turn of the one above it.
  /** @type {Map<string, string>} */
  const topSessions = new Map();

  /** @type {(name: string, session: string, fields?: object) => ReturnType<typeof runHook>} */
  const send = (name, session, fields) => {
    const session_id = topSessions.get(session) ?? session;
    return runHook({ hook_event_name: name, session_id, cwd: directory, ...fields });
  };

  /** @type {(call: { tool: string, callID: string }, input: any) => object} */
  const describe = ({ tool, callID }, input) => ({
    tool_name: tool,
    tool_use_id: callID,
    tool_input: input,
    cwd: resolve(directory, input?.workdir ?? "."),
  });

  return {
    event: async ({ event: { type, properties } }) => {
      if (type === "session.created" && properties.info.parentID) {
        const { id, parentID } = properties.info;
        topSessions.set(id, topSessions.get(parentID) ?? parentID);
      } else if (type === "session.idle" && !topSessions.has(properties.sessionID)) {
        await send("Stop", properties.sessionID);
      }
    },

    "chat.message": async ({ sessionID }, { parts }) => {
      if (!topSessions.has(sessionID)) {
        const prompt = parts.find((part) => part.type === "text")?.text;
        await send("UserPromptSubmit", sessionID, { prompt });
      }
    },

    "tool.execute.before": async (call, output) => {
      const reply = await send("PreToolUse", call.sessionID, describe(call, output.args));
      if (reply?.permissionDecision === "deny") {
        throw new Error(reply.permissionDecisionReason);
      }
      if (!reply && call.tool === "bash" && COMMAND.includes("--confine")) {
        throw new Error("Workgate's hook did not run, so this shell call cannot be confined.");
      }
      Object.assign(output.args, reply?.updatedInput);
    },

    "tool.execute.after": async (call, output) => {
      const reply = await send("PostToolUse", call.sessionID, describe(call, call.args));
      if (reply?.additionalContext && typeof output?.output === "string") {
        output.output += `\n\n${reply.additionalContext}`;
      }
    },
  };
};
