// Files that say whom the server talks to, and with what credentials.

import { basename, dirname } from "node:path";
import { candidatesInFile } from "../../../cluster/manifest-file.ts";
import type { Token } from "../../../corefile/syntax.ts";
import { type OptionsOf, pluginOf } from "../../../installation/parsed-plugins.ts";
import { isManifestName } from "../../../manifests/paths.ts";
import { parseYaml } from "../../../manifests/yaml.ts";
import { parseResolvConf } from "../../../net/resolv-conf.ts";
import { selectionOf } from "../../../plugins/kubernetes/sources.ts";
import { readWebConfig } from "../../../plugins/prometheus/web-config.ts";
import { checkPems, type TlsFiles } from "../../../plugins/tls/files.ts";
import { runAtOnce } from "../../../scheduling/turns.ts";
import type { PlannedBlock } from "../../../server/plan.ts";
import { lineOf } from "../block.ts";
import { noUpstream } from "../forward-target.ts";
import { forwardsOf } from "../forwarding.ts";
import { noEffect } from "../no-effect/rule.ts";
import { type DataFileReader, NO_START, type PathResolver } from "./reader.ts";

const MOUNT_WRITABLE = "mount an emptyDir there";

export function checkUpstreamFiles(block: PlannedBlock, reader: DataFileReader, inRoot: PathResolver): void {
  for (const forward of forwardsOf(block)) {
    checkCertificates(forward.tls, reader, inRoot);
    const texts = forward.to.map(({ kind, token }) =>
      kind === "file" ? reader.open(inRoot(token.text), token) : undefined,
    );
    if (texts.some((text) => !text || parseResolvConf(text.toString()).nameservers.length > 0)) continue;
    reader.report("error", noUpstream(forward, forward.to.map(({ token }) => token.text).join(" and ")));
  }
}

export function checkKubernetesFiles(block: PlannedBlock, reader: DataFileReader, inRoot: PathResolver): void {
  const kubernetes = pluginOf(block, "kubernetes");
  if (!kubernetes) return;
  const { volumes } = reader;
  const { kubeconfig, endpoint, tls, manifests, snapshot } = kubernetes.options;
  const at = (option: string): Token => lineOf(kubernetes.directives, option).name;
  // As in CoreDNS, `root` does not apply to credentials.
  if (kubeconfig) checkKubeconfig(volumes.resolve(kubeconfig.file), at("kubeconfig"), reader);
  else if (endpoint !== undefined && tls) {
    const named = (text: string): Token => ({ ...at("tls"), text });
    const files = { certificate: named(tls.cert), key: named(tls.key), authorities: named(tls.ca) };
    checkCertificates(files, reader, (file) => volumes.resolve(file));
  }
  if (manifests !== undefined) checkManifests(inRoot(manifests), kubernetes.options, at("manifests"), reader);
  if (snapshot && volumes.isReadOnly(inRoot(snapshot.path))) {
    const problem = `${inRoot(snapshot.path)} cannot be written, so no snapshot is ever saved`;
    reader.report("warning", noEffect(at("snapshot"), problem, MOUNT_WRITABLE));
  }
}

/** Only as YAML, since the server's reader goes on to open the files that it names. */
function checkKubeconfig(file: string, at: Token, reader: DataFileReader): void {
  const text = reader.open(file, at)?.toString();
  if (text) reader.parseOnce(["kubeconfig", file], at, () => parseYaml({ file, text, firstLine: 1 }));
}

function checkManifests(place: string, options: OptionsOf<"kubernetes">, at: Token, reader: DataFileReader): void {
  const settings = { selection: selectionOf(options), isServing: false, warn: () => {} };
  const isRead = (path: string): boolean =>
    path === place || (dirname(path) === place && isManifestName(basename(path)));
  reader.parseOnce(["manifests in", place], at, () => {
    const paths = reader.volumes.below(place);
    if (paths.length === 0) reader.open(place, at);
    for (const path of paths.filter(isRead)) {
      reader.parseOnce(["manifests", path], at, () =>
        runAtOnce(candidatesInFile(reader.include(path), path, settings)),
      );
    }
  });
}

export function checkTlsFiles(block: PlannedBlock, reader: DataFileReader, inRoot: PathResolver): void {
  const tls = pluginOf(block, "tls")?.options;
  if (!tls) return;
  checkCertificates(tls.files, reader, inRoot);
  if (!tls.keyLog || !reader.volumes.isReadOnly(inRoot(tls.keyLog.text))) return;
  const problem = `${inRoot(tls.keyLog.text)} cannot be written, so ${NO_START}`;
  reader.report("error", { at: tls.keyLog, problem, suggestion: MOUNT_WRITABLE });
}

export function checkEtcdFiles(block: PlannedBlock, reader: DataFileReader, inRoot: PathResolver): void {
  checkCertificates(pluginOf(block, "etcd")?.options.tls ?? {}, reader, inRoot);
}

export function checkDnstapFiles(block: PlannedBlock, reader: DataFileReader, inRoot: PathResolver): void {
  for (const { endpoint, tls } of pluginOf(block, "dnstap")?.options ?? []) {
    if (tls && endpoint.scheme === "tls") checkCertificates(tls, reader, inRoot, "dnstap does not listen");
  }
}

export function checkWebConfig(block: PlannedBlock, reader: DataFileReader, inRoot: PathResolver): void {
  const prometheus = pluginOf(block, "prometheus");
  if (prometheus?.options.webConfigFile === undefined) return;
  const [path, at] = [inRoot(prometheus.options.webConfigFile), lineOf(prometheus.directives, "tls").name];
  if (!reader.open(path, at, "no metrics are served")) return;
  reader.parseOnce(["web", path], at, () => readWebConfig(path, (file) => reader.include(file).toString()));
}

function checkCertificates(files: TlsFiles, reader: DataFileReader, locate: PathResolver, effect = NO_START): void {
  const read = (token: Token | undefined): string | undefined =>
    token && reader.open(locate(token.text), token, effect)?.toString();
  const pems = { certificate: read(files.certificate), key: read(files.key), authorities: read(files.authorities) };
  const supplied = Object.entries(files).filter(([part]) => pems[part as keyof TlsFiles] !== undefined);
  const at = supplied[0]?.[1];
  const paths = supplied.map(([part, token]) => `${part} ${locate(token.text)}`);
  if (at) reader.parseOnce(paths, at, () => checkPems(Object.fromEntries(supplied), pems));
}
