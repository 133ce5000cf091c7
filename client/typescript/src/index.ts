export { Client } from "./client.js";
export { PlatesError, Unavailable } from "./errors.js";
export type { ClientOptions } from "./transport.js";
export type * from "./types.js";
export { verifyWebhook } from "./webhooks.js";
