// Reads the files that the manifests hold with the parsers that the server would use.
import type { Plan } from "../../../server/plan.ts";
import type { PodVolumes } from "../../pod-volumes.ts";
import {
  checkDnstapFiles,
  checkEtcdFiles,
  checkKubernetesFiles,
  checkTlsFiles,
  checkUpstreamFiles,
  checkWebConfig,
} from "./connections.ts";
import { checkDnssecKeys, checkTsigKeys } from "./keys.ts";
import { checkHostsFile, checkSearchList, checkWeights } from "./lists.ts";
import { DataFileReader } from "./reader.ts";
import { checkZoneFiles, checkZoneFolder } from "./zones.ts";

const CHECKS = [
  checkZoneFiles,
  checkZoneFolder,
  checkHostsFile,
  checkWeights,
  checkSearchList,
  checkUpstreamFiles,
  checkKubernetesFiles,
  checkTlsFiles,
  checkEtcdFiles,
  checkDnstapFiles,
  checkWebConfig,
  checkDnssecKeys,
  checkTsigKeys,
];

export function checkDataFiles({ blocks }: Plan, volumes: PodVolumes): Pick<DataFileReader, "findings" | "unseen"> {
  const reader = new DataFileReader(volumes);
  for (const block of blocks) {
    const inRoot = (file: string): string => volumes.resolve(block.settings.root ?? "", file);
    for (const check of CHECKS) check(block, reader, inRoot);
  }
  return reader;
}
