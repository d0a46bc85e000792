// Stands for the internet, on port 443: a tunnel to the gateway, and the site of a hosted client.
// Takes a certificate, its key, and the gateway's port.

import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";

const [certificate, key, port] = process.argv.slice(2);

// Like ChatGPT's, this document prefers a method of authentication that the gateway does not offer.
const document = {
  client_id: "https://chat.test/client.json",
  client_name: "Hosted chat",
  redirect_uris: ["https://chat.test/back"],
  token_endpoint_auth_method: "private_key_jwt",
  token_endpoint_auth_methods_supported: ["none", "private_key_jwt"],
};

function serve(request, response) {
  const { method, headers, url: path } = request;
  if (headers.host === "chat.test") {
    response.setHeader("Content-Type", "application/json").end(JSON.stringify(document));
    return;
  }
  const forwarded = http.request({ host: "127.0.0.1", port, method, path, headers }, (answer) => {
    answer.pipe(response.writeHead(answer.statusCode, answer.headers));
  });
  request.pipe(forwarded.on("error", () => response.destroy()));
}

https.createServer({ cert: readFileSync(certificate), key: readFileSync(key) }, serve).listen(443);
