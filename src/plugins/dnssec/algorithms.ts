// How each DNSSEC algorithm writes its keys, put into the terms of JWK (RFC 7518 §6), which node:crypto reads.
import type { JsonWebKey } from "node:crypto";

export interface Algorithm {
  /** Null where the algorithm has no separate digest. */
  readonly digest: string | null;
  /** From the last field of a DNSKEY. */
  publicPart(bytes: Buffer): JsonWebKey;
  /** From the fields of a `.private` file. */
  privatePart(field: (name: string) => Buffer): JsonWebKey;
}

const text = (bytes: Buffer): string => bytes.toString("base64url");

/** RFC 3110 §2. */
function rsa(digest: string): Algorithm {
  return {
    digest,
    publicPart(bytes) {
      const [start, length] = bytes[0] === 0 ? [3, bytes.readUInt16BE(1)] : [1, bytes.readUInt8(0)];
      return { kty: "RSA", e: text(bytes.subarray(start, start + length)), n: text(bytes.subarray(start + length)) };
    },
    privatePart: (field) => ({
      d: text(field("PrivateExponent")),
      p: text(field("Prime1")),
      q: text(field("Prime2")),
      dp: text(field("Exponent1")),
      dq: text(field("Exponent2")),
      qi: text(field("Coefficient")),
    }),
  };
}

/** RFC 6605 §4. */
function ecdsa(crv: string, digest: string): Algorithm {
  return {
    digest,
    publicPart(bytes) {
      const half = bytes.length >> 1;
      return { kty: "EC", crv, x: text(bytes.subarray(0, half)), y: text(bytes.subarray(half)) };
    },
    privatePart: (field) => ({ d: text(field("PrivateKey")) }),
  };
}

/** RFC 8080 §3. */
function eddsa(crv: string): Algorithm {
  return {
    digest: null,
    publicPart: (bytes) => ({ kty: "OKP", crv, x: text(bytes) }),
    privatePart: (field) => ({ d: text(field("PrivateKey")) }),
  };
}

export const ALGORITHMS: ReadonlyMap<number, Algorithm> = new Map([
  [5, rsa("sha1")],
  [7, rsa("sha1")],
  [8, rsa("sha256")],
  [10, rsa("sha512")],
  [13, ecdsa("P-256", "sha256")],
  [14, ecdsa("P-384", "sha384")],
  [15, eddsa("Ed25519")],
  [16, eddsa("Ed448")],
]);

/** An ECDSA signature is its two numbers side by side, without DER around them. Other algorithms ignore this. */
export const SIGNATURE_FORM = { dsaEncoding: "ieee-p1363" } as const;
