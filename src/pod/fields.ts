// Fields that several kinds of object have.
import * as v from "valibot";
import { NAMESPACE_NAME } from "../kube/resources.ts";
import { quote } from "../text/printable.ts";

const PORT_RANGE = "must be a whole number from 1 to 65535";

export const PORT_NUMBER = v.pipe(
  v.number(),
  v.integer(PORT_RANGE),
  v.minValue(1, PORT_RANGE),
  v.maxValue(65535, PORT_RANGE),
);

export const PROTOCOL = v.pipe(
  v.nullish(v.string(), ""),
  v.transform((protocol) => protocol || "TCP"),
  v.picklist(["TCP", "UDP", "SCTP"]),
);

export type Protocol = v.InferOutput<typeof PROTOCOL>;

/** Empty if it is left out. */
export const DNS_LABEL = v.nullish(
  v.pipe(
    v.string(),
    v.check(
      (text) => text === "" || NAMESPACE_NAME.test(text),
      ({ input }) => `${quote(input)} is not a DNS label; use up to 63 lower-case letters, digits and dashes`,
    ),
  ),
  "",
);

/** YAML reads an unquoted `version: 1` as a number, which is no reason to leave a lookup unexplained. */
export const LABEL_VALUE = v.pipe(
  v.unknown(),
  v.transform((value) => String(value ?? "")),
);

export const LABELS = v.nullish(v.record(v.string(), LABEL_VALUE), {});
