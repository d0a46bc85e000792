#!/usr/bin/env node
// Starts the program from the package for this platform, and passes on how it ends.

const { spawn } = require("node:child_process");

const SIGNALS = ["SIGHUP", "SIGINT", "SIGTERM"];

/** @returns {string} */
function findProgram() {
  const name = `@workgate/${process.platform}-${process.arch}`;
  const extension = process.platform === "win32" ? ".exe" : "";
  try {
    return require.resolve(`${name}/workgate${extension}`);
  } catch {
    console.error(`workgate: the package ${name} is not installed.`);
    console.error(
      "hint: Install without --omit=optional. There are packages for Linux with glibc and macOS " +
        "on x64 and arm64, and for Windows on x64. Elsewhere, build Workgate with Cargo.",
    );
    process.exit(2);
  }
}

const program = spawn(findProgram(), process.argv.slice(2), { stdio: "inherit" });
for (const signal of SIGNALS) {
  // On Windows the console tells the program itself, and `kill` would leave it no time to clean up.
  process.on(signal, () => process.platform === "win32" || program.kill(signal));
}

program.on("error", (error) => {
  console.error(`workgate: ${error.message}`);
  process.exit(2);
});
program.on("exit", (code, signal) => {
  if (signal) {
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  }
  process.exit(code ?? 1);
});
