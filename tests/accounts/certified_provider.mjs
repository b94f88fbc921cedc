// oidc-provider, with its defaults: PKCE is checked, and the email is only in the userinfo answer.
import { generateKeyPairSync } from "node:crypto";
import Provider from "oidc-provider";

const [issuer, redirectUri, secret] = process.argv.slice(-3);
const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });

new Provider(issuer, {
  clients: [{ client_id: "monark", client_secret: secret, redirect_uris: [redirectUri] }],
  jwks: { keys: [key] },
  pkce: { required: () => true },
  claims: { email: ["email", "email_verified"], profile: ["name"] },
  findAccount: (_context, id) => ({
    accountId: id,
    claims: () => ({ sub: id, name: id, email: `${id}@example.com`, email_verified: true }),
  }),
}).listen(new URL(issuer).port, "localhost", () => console.error("listening"));
