// Serves fff's searches of the current folder as MCP tools. Each result says how long fff itself
// took, so that neither Node's pipes nor its JSON count against it.

import { createInterface } from "node:readline";

const { FileFinder } = await import(process.argv[2]);

const finder = FileFinder.create({ basePath: process.cwd() }).value;
await finder.waitForIndexReady(60_000);

const tools = {
  grep: ({ query, mode }) => finder.grep(query, { mode, smartCase: false, pageSize: 1000 }),
  glob: ({ pattern }) => finder.glob(pattern, { pageSize: 1000 }),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  let result = {};
  if (method === "tools/call") {
    const started = performance.now();
    const { items } = tools[params.name](params.arguments).value;
    const seconds = (performance.now() - started) / 1000;
    const places = items.map((item) => ({ path: item.relativePath, line: item.lineNumber }));
    result = { seconds, places };
  }
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
}
