/** What a caller presents and whom it trusts. No error quotes a token, or a path that may be one. */
import { readFileSync } from "node:fs";
import { isIPv4 } from "node:net";
import { type ChannelCredentials, credentials, Metadata } from "@grpc/grpc-js";
import { refuse } from "./errors.js";

export class Credentials {
  #token: string;
  readonly #file: string;
  readonly #roots?: string;

  constructor(token?: string, ca = process.env.LEADLINE_TLS_CA) {
    this.#token = checked(token ?? process.env.LEADLINE_TOKEN ?? "");
    this.#file = (token == null && !this.#token && process.env.LEADLINE_TOKEN_FILE) || "";
    this.reread();
    if (ca) this.#roots = readSecret(ca, "ca");
    if (ca && !this.#roots?.includes("-----BEGIN CERTIFICATE-----")) {
      refuse("ca", "has no certificate; give a PEM file, such as ca.crt");
    }
  }

  /** A token's file may have been rotated. */
  reread(): void {
    if (this.#file) this.#token = checked(readSecret(this.#file, "LEADLINE_TOKEN_FILE"));
  }

  metadata(): Metadata {
    const metadata = new Metadata();
    if (this.#token) metadata.set("authorization", `Bearer ${this.#token}`);
    return metadata;
  }

  /** With TLS if there is a CA, or if a token would leave this machine: then the usual public CAs are trusted. */
  channel(address: string): ChannelCredentials {
    if (this.#roots) return credentials.createSsl(Buffer.from(this.#roots));
    return (this.#token || this.#file) && !isLoopback(address) ? credentials.createSsl() : credentials.createInsecure();
  }
}

export function isLoopback(address: string): boolean {
  const host = address.slice(0, address.lastIndexOf(":"));
  return host === "localhost" || host === "[::1]" || (isIPv4(host) && host.startsWith("127."));
}

function checked(token: string): string {
  if (typeof token === "string" && /^[A-Za-z0-9._~+/=-]{0,1000}$/.test(token.trim())) return token.trim();
  return refuse("token", "must be one word of letters, digits and ._~+/=-");
}

function readSecret(path: string, field: string): string {
  try {
    return readFileSync(path, "utf8").trimStart();
  } catch {
    return refuse(field, "cannot be read; give the path of a file");
  }
}
