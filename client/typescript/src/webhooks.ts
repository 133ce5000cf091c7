import { PlatesError } from "./errors.js";
import type { WebhookEvent } from "./types.js";

const MAX_AGE_SECONDS = 300;
const HMAC = { name: "HMAC", hash: "SHA-256" };

/** The event in a request's raw body. Rejects with `invalid_signature` if it is forged or over 5 minutes old. */
export async function verifyWebhook(
  secret: string,
  headers: Headers | Record<string, string | string[] | undefined>,
  body: string | Uint8Array,
): Promise<WebhookEvent> {
  if (!secret) throw new TypeError("secret: give the one that the board's webhook has");
  const given = new Headers(headers as HeadersInit);
  const timestamp = given.get("Plates-Timestamp") ?? "";
  const hex = /^sha256=([0-9a-f]{64})$/.exec(given.get("Plates-Signature") ?? "")?.[1] ?? "";
  const signature = Uint8Array.from(hex.match(/../g) ?? [], (pair) => Number.parseInt(pair, 16));
  const text = typeof body === "string" ? body : new TextDecoder().decode(body);
  const utf8 = new TextEncoder();
  const key = await crypto.subtle.importKey("raw", utf8.encode(secret), HMAC, false, ["verify"]);
  if (!(await crypto.subtle.verify(HMAC, key, signature, utf8.encode(`${timestamp}.${text}`)))) {
    throw new PlatesError(
      null,
      "invalid_signature",
      "it does not match; check the secret, and pass the raw body",
    );
  }
  if (Math.abs(Date.now() / 1000 - Number(timestamp)) > MAX_AGE_SECONDS) {
    throw new PlatesError(null, "invalid_signature", "its time is over 5 minutes from this machine's");
  }
  return JSON.parse(text);
}
