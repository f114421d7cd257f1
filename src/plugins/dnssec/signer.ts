// Makes the RRSIGs of one set (RFC 4034 §3), or finds them in the cache.
import { createHash } from "node:crypto";
import { type Bytes, readUint16, uint8, uint16, uint32 } from "../../dns/bytes.ts";
import { RecordType } from "../../dns/codes.ts";
import { lowerName, type Name, splitLabels } from "../../dns/name.ts";
import { RECORD_HEADER_BYTES, type ResourceRecord, targetOf } from "../../dns/record.ts";
import type { SetToSign } from "./draft.ts";
import type { KeyPair } from "./key-pair.ts";
import { canonicalForm } from "./record-sets.ts";
import type { SignatureCache, Signatures } from "./signature-cache.ts";
import type { Backlog, SigningQueue } from "./signing-queue.ts";

const HOUR_MS = 3_600_000;
/** For resolvers whose clocks are behind. */
const BACKDATED_MS = 3 * HOUR_MS;
const VALID_MS = 8 * 24 * HOUR_MS;
const RENEWED_BEFORE_MS = 2 * 24 * HOUR_MS;
/** The same for every set, so that a TTL that counts down needs no new signature. */
const ORIGINAL_TTL = 3600;
/** In an RRSIG's data. */
const [ALGORITHM_AT, KEY_TAG_AT, SIGNER_AT] = [2, 16, 18];

export class Signer {
  private readonly forKeys: readonly KeyPair[];
  private readonly forOthers: readonly KeyPair[];
  private readonly pending = new Map<string, Promise<Signatures>>();

  constructor(
    keys: readonly KeyPair[],
    private readonly cache: SignatureCache,
    private readonly queue: SigningQueue,
  ) {
    const entryPoints = keys.filter(({ isEntryPoint }) => isEntryPoint);
    const others = keys.filter(({ isEntryPoint, isZoneKey }) => isZoneKey && !isEntryPoint);
    const isSplit = entryPoints.length > 0 && others.length > 0;
    this.forKeys = isSplit ? entryPoints : keys;
    this.forOthers = isSplit ? others : keys;
  }

  /** Gives the cached signatures, or else a function that has them made. */
  find(wanted: SetToSign, nowMs: number): Signatures | ((backlog: Backlog) => Promise<Signatures>) {
    const content = canonicalForm(wanted.set, ORIGINAL_TTL);
    const digest = createHash("sha256").update(wanted.zone, "latin1").update(content, "latin1").digest("base64");
    const make = (backlog: Backlog): Promise<Signatures> => {
      const making = this.pending.get(digest) ?? this.make(digest, wanted, content, backlog, nowMs);
      this.pending.set(digest, making);
      return making;
    };
    return this.cache.get(digest, nowMs) ?? make;
  }

  /** The most that a set's RRSIGs add to a message. */
  bytesFor({ set, zone }: SetToSign): number {
    const fixed = set.owner.length + RECORD_HEADER_BYTES + SIGNER_AT + zone.length;
    return this.keysFor(set.type).reduce((sum, { signatureBytes }) => sum + fixed + signatureBytes, 0);
  }

  /** Whether the RRSIG is by a key that signs the set here: an internal lookup or a zone file may have brought it. */
  replaces(rrsig: ResourceRecord, { set, zone }: SetToSign): boolean {
    const isBy = ({ algorithm, tag }: KeyPair): boolean =>
      rrsig.data.charCodeAt(ALGORITHM_AT) === algorithm && readUint16(rrsig.data, KEY_TAG_AT) === tag;
    return this.keysFor(set.type).some(isBy) && lowerName(targetOf(rrsig) as Name) === zone;
  }

  private keysFor(type: number): readonly KeyPair[] {
    return type === RecordType.DNSKEY ? this.forKeys : this.forOthers;
  }

  private async make(
    digest: string,
    { set, zone }: SetToSign,
    content: Bytes,
    backlog: Backlog,
    nowMs: number,
  ): Promise<Signatures> {
    const [validFromMs, expiresAtMs] = [nowMs - BACKDATED_MS, nowMs + VALID_MS];
    const times = uint32(ORIGINAL_TTL) + uint32(expiresAtMs / 1000) + uint32(validFromMs / 1000);
    // An asterisk that is asked for by name is not counted (RFC 4034 §3.1.3).
    const labels = splitLabels(set.owner).length - (set.owner.startsWith("\x01*") ? 1 : 0);
    const signWith = async (key: KeyPair): Promise<Bytes> => {
      const head = [uint16(set.type), uint8(key.algorithm), uint8(labels), times, uint16(key.tag), zone].join("");
      // Joining gives one flat string, which is smaller to keep.
      return [head, await this.queue.sign(backlog, key, head + content)].join("");
    };
    try {
      const data = await Promise.all(this.keysFor(set.type).map(signWith));
      const signatures = { data, validFromMs, renewAtMs: expiresAtMs - RENEWED_BEFORE_MS };
      this.cache.set(digest, signatures);
      return signatures;
    } finally {
      this.pending.delete(digest);
    }
  }
}
