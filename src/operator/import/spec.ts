// The part of a `DNS` resource's spec that an import writes. An undefined field is left out.

export interface ForwardingFields {
  readonly policy: "Random" | "RoundRobin" | "Sequential";
  readonly protocolStrategy: "TCP" | undefined;
  readonly transportConfig:
    | {
        readonly transport: "TLS";
        readonly tls: { readonly serverName: string; readonly caBundle: { readonly name: string } | undefined };
      }
    | undefined;
}

export type Upstream =
  { readonly type: "SystemResolvConf" } | { readonly type: "Network"; readonly address: string; readonly port: number };

export interface Server {
  readonly name: string;
  readonly zones: readonly string[];
  readonly forwardPlugin: ForwardingFields & { readonly upstreams: readonly string[] };
}

export interface IsolateFields {
  readonly enabled: true;
  readonly label: string | undefined;
  readonly shared: readonly string[] | undefined;
  readonly trusted: readonly string[] | undefined;
}

export type LogLevel = "Normal" | "Debug" | "Trace";
export type Quantities = Readonly<Record<string, string>>;

export interface ImportedSpec {
  readonly service?: { readonly adopt: { readonly namespace: string; readonly name: string } } | undefined;
  readonly resources?:
    | { readonly requests: Quantities | undefined; readonly limits: Quantities | undefined }
    | undefined;
  readonly clusterDomain?: string | undefined;
  readonly clusterTTL?: string | undefined;
  readonly podRecords?: "Disabled" | undefined;
  readonly isolate?: IsolateFields | undefined;
  readonly logLevel?: LogLevel | undefined;
  readonly cache?: { readonly positiveTTL: string; readonly negativeTTL: string } | undefined;
  readonly upstreamResolvers?: (ForwardingFields & { readonly upstreams: readonly Upstream[] }) | undefined;
  readonly servers?: readonly Server[] | undefined;
  readonly hosts?: readonly { readonly ip: string; readonly hostnames: readonly string[] }[] | undefined;
  readonly rewrites?: readonly { readonly from: string; readonly to: string }[] | undefined;
  readonly extraDirectives?: string | undefined;
  readonly extraServerBlocks?: string | undefined;
}
