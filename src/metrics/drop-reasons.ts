/** The values of `reason` in a server's `portolan_dropped_total`. docs/limits.md explains each. */
export const SERVER_DROP_REASONS = [
  "udp_receive",
  "udp_send",
  "forward_in_flight",
  "forward_waiting",
  "tcp_connections",
  "tcp_descriptors",
  "tcp_memory",
  "tls_handshakes",
  "https_connections",
  "https_requests",
  "https_memory",
  "dnssec_backlog",
  "http_connections",
  "log_lines",
  "metric_series",
] as const;

/** Only the operator and `publish` have `events`. */
export type DropReason = (typeof SERVER_DROP_REASONS)[number] | "events";
