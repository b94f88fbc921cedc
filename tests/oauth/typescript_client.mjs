// Connects by address alone. It prints one JSON line for each step, and waits for a line in reply
// where a person has to act.
import { createInterface } from "node:readline";
import { Client, StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";

const [address, redirectUrl, mode] = process.argv.slice(2);
const replies = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
const say = (step) => console.log(JSON.stringify(step));
const kept = {};

const authProvider = {
  redirectUrl,
  clientMetadata: { client_name: "TypeScript client", redirect_uris: [redirectUrl], token_endpoint_auth_method: "none" },
  clientInformation: () => kept.client,
  saveClientInformation: (client) => void (kept.client = client),
  tokens: () => kept.tokens,
  saveTokens: (tokens) => void (kept.tokens = tokens),
  codeVerifier: () => kept.verifier,
  saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
  discoveryState: () => kept.discovery,
  saveDiscoveryState: (state) => void (kept.discovery = state),
  invalidateCredentials: (what) => void delete kept[what],
  redirectToAuthorization: (url) => say({ open: url }),
};
const newTransport = () => new StreamableHTTPClientTransport(new URL(address), { authProvider });

async function createRecord() {
  const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
  await client.connect(newTransport());
  const result = await client.callTool({ name: "monark_create_record", arguments: { key: "deals", data: { name: "Roof" } } });
  say({ record: result.structuredContent, version: client.getNegotiatedProtocolVersion(), refreshToken: kept.tokens.refresh_token });
  await client.close();
}

function expectingConsent(error) {
  if (!(error instanceof UnauthorizedError)) throw error;
}

await createRecord().catch(expectingConsent);
await newTransport().finishAuth(new URLSearchParams((await replies.next()).value));
await createRecord();

await replies.next(); // The access token has expired.
await createRecord();

await replies.next(); // The grant has been revoked.
await createRecord().catch(expectingConsent);
process.exit();
