// A real OpenID Connect provider on loopback: node oidc.js SETTINGS_JSON
// Its sign-in page takes any password, and the name of one of the settings' accounts.
const { generateKeyPairSync } = require("node:crypto");

const { address, redirects, secret, accounts, codeSeconds = 60 } = JSON.parse(process.argv[2]);
const newKey = (kind, options) => generateKeyPairSync(kind, options).privateKey.export({ format: "jwk" });
const client = { redirect_uris: redirects };

import("oidc-provider").then(({ default: Provider }) => {
  const provider = new Provider(`http://${address}`, {
    clients: [
      { ...client, client_id: "tocsin", client_secret: secret },
      { ...client, client_id: "public", token_endpoint_auth_method: "none", id_token_signed_response_alg: "ES256" },
    ],
    jwks: { keys: [newKey("rsa", { modulusLength: 2048 }), newKey("ec", { namedCurve: "P-256" })] },
    claims: { email: ["email", "email_verified"], profile: ["name"], groups: ["groups"] },
    ttl: { AuthorizationCode: codeSeconds },
    clockTolerance: 0,
    pkce: { required: () => true },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...accounts[sub] }) }),
  });
  // Its pages would fetch a font from the internet.
  provider.use(async (context, next) => {
    await next();
    if (context.path === "/favicon.ico") context.status = 204;
    if (typeof context.body === "string") context.body = context.body.replace(/@import url\(.*?\);/, "");
  });
  const [host, port] = address.split(":");
  provider.listen(Number(port), host, () => console.log("ready"));
});
