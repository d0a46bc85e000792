// Takes the official client through a grant's life, and plays the browser and the person meanwhile.
// Takes the program, the route's URL, and perhaps the URL of a metadata document.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";

import {
  Client,
  StreamableHTTPClientTransport,
  UnauthorizedError,
} from "@modelcontextprotocol/client";

const [program, url, clientMetadataUrl] = process.argv.slice(2);
const approvals = (...args) => execFileSync(program, ["approvals", ...args]).toString();

const saved = {};
const provider = {
  clientMetadataUrl,
  redirectUrl: "https://chat.test/back",
  clientMetadata: { client_name: "Hosted chat", redirect_uris: ["https://chat.test/back"] },
  state: () => "the state",
  clientInformation: () => saved.client,
  saveClientInformation: (client) => void (saved.client = client),
  tokens: () => saved.tokens,
  saveTokens: (tokens) => void (saved.tokens = tokens),
  codeVerifier: () => saved.verifier,
  saveCodeVerifier: (verifier) => void (saved.verifier = verifier),
  discoveryState: () => saved.discovery,
  saveDiscoveryState: (discovery) => void (saved.discovery = discovery),
  invalidateCredentials: (part) => void delete saved[part],
  redirectToAuthorization: (page) => void (saved.page = page),
};
const newTransport = () =>
  new StreamableHTTPClientTransport(new URL(url), { authProvider: provider });

/** Opens the page, allows its request, and returns what the browser takes back to the client. */
async function consent(pageUrl) {
  const page = await (await fetch(pageUrl)).text();
  let request = "";
  while (!request) request = approvals("list", "--json");
  approvals("allow", JSON.parse(request).id);

  const next = new URL(page.match(/url=([^"]+)/)[1], pageUrl);
  const answer = await fetch(next, { redirect: "manual" });
  return new URL(answer.headers.get("location")).searchParams;
}

const client = new Client({ name: "official", version: "1" });
const read = () => client.callTool({ name: "read_file", arguments: { path: "a" } });

const first = newTransport();
await assert.rejects(client.connect(first), UnauthorizedError);
await first.finishAuth(await consent(saved.page));
await client.connect(newTransport());
assert.equal((await read()).structuredContent.text, "text");
assert.equal(saved.client.client_id === clientMetadataUrl, clientMetadataUrl !== undefined);

const earlier = saved.tokens;
saved.tokens = { ...earlier, access_token: "expired" };
assert.equal((await read()).structuredContent.text, "text");
assert.notEqual(saved.tokens.refresh_token, earlier.refresh_token);

const grant = JSON.parse(approvals("grants", "--json"));
assert.deepEqual([grant.client, grant.redirectHost], ["Hosted chat", "chat.test"]);
approvals("grants", "--revoke", grant.id);
await assert.rejects(read(), UnauthorizedError);
await client.close();
console.log("shut out");
