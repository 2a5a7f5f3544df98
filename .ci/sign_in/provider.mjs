// oidc-provider on loopback, with new keys at each start.
// Usage: node provider.mjs PORT GUARD_URL

import { generateKeyPairSync } from "node:crypto";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

const [port, guard] = process.argv.slice(2);
const people = {
  alice: { team: "red" },
  carol: { team: "red", approves: true },
  dave: { team: "red", approves: ["blue"] },
  robot: { team: "red" },
};
const newKey = (type, options) =>
  generateKeyPairSync(type, options).privateKey.export({ format: "jwk" });

const provider = new Provider(`http://127.0.0.1:${port}`, {
  jwks: {
    keys: [
      newKey("rsa", { modulusLength: 2048 }),
      newKey("ec", { namedCurve: "P-256" }),
      newKey("ec", { namedCurve: "P-384" }),
      newKey("ed25519"),
    ],
  },
  clients: [
    {
      client_id: "console",
      client_secret: "made up: for the console",
      redirect_uris: [`${guard}/console/callback`],
    },
    {
      client_id: "robot",
      client_secret: "made-up",
      grant_types: ["client_credentials"],
      response_types: [],
    },
  ],
  scopes: ["openid", "offline_access", "ghidra"],
  claims: { openid: ["sub", "team", "approves"] },
  conformIdTokenClaims: false,
  pkce: { required: () => true },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...people[sub] }) }),
  extraTokenClaims: (_, token) => people[token.accountId ?? token.clientId],
  features: {
    devInteractions: { enabled: false },
    registration: { enabled: true },
    clientCredentials: { enabled: true },
    resourceIndicators: {
      // `RESOURCE?alg=ES256` chooses how the token is signed.
      getResourceServerInfo(_, resource) {
        const [audience, alg = "RS256"] = resource.split("?alg=");
        return { audience, scope: "ghidra", accessTokenFormat: "jwt", jwt: { sign: { alg } } };
      },
    },
  },
});

// The provider's own sample pages load fonts from the internet.
provider.use(async (context, next) => {
  if (!context.path.startsWith("/interaction/")) return next();
  if (context.method === "GET") {
    context.type = "html";
    context.body = '<form method="post"><input name="name" aria-label="Name"></form>';
    return;
  }
  const { req, res } = context;
  const accountId = new URLSearchParams(await text(req)).get("name");
  const { params } = await provider.interactionDetails(req, res);
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  if (params.resource) grant.addResourceScope(params.resource, "ghidra");
  const result = { login: { accountId }, consent: { grantId: await grant.save() } };
  context.redirect(await provider.interactionResult(req, res, result));
});

provider.on("server_error", (_, error) => console.error(error));
provider.listen(port, "127.0.0.1", () => console.log("ready"));
