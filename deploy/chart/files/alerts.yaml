# No rule names a job, so they work under whatever scrape configuration CoreDNS had.
groups:
  - name: portolan
    rules:
      - alert: PortolanAbsent
        expr: absent(coredns_build_info{revision="portolan"})
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No DNS server is reporting
          description: Either every replica is down, or Prometheus no longer scrapes them.

      - alert: PortolanReplicaDown
        expr: up == 0 and on (job, instance) last_over_time(coredns_build_info{revision="portolan"}[1d])
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A DNS server does not answer scrapes
          description: Look at the log of {{ $labels.instance }}. A forwarding loop or a bad Corefile ends it at start.

      - alert: PortolanClusterDataStale
        expr: portolan_kubernetes_data_age_seconds > 300
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Cluster records may be out of date
          description: "{{ $labels.instance }} has not heard from the API server for 5 minutes. Its log has the cause."

      - alert: PortolanServingSnapshot
        expr: portolan_kubernetes_serving_snapshot == 1
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: Cluster records come from a snapshot
          description: "{{ $labels.instance }} has not reached the API server since it started, and knows no later change."

      - alert: PortolanDropping
        expr: sum by (job, instance, reason) (rate(portolan_dropped_total[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: A DNS server keeps reaching a limit
          description: "{{ $labels.instance }} drops work at the limit {{ $labels.reason }}."

      - alert: PortolanFailingQueries
        expr: |
          sum by (job) (rate(coredns_dns_responses_total{rcode="SERVFAIL"}[5m]))
            / sum by (job) (rate(coredns_dns_responses_total[5m])) > 0.03
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: Many queries end in SERVFAIL
          description: "{{ $value | humanizePercentage }} of queries fail. The errors plugin logs why."

      - alert: PortolanSlowQueries
        expr: histogram_quantile(0.99, sum by (job, zone, le) (rate(coredns_dns_request_duration_seconds_bucket[5m]))) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Queries are slow
          description: One query in a hundred for the zone {{ $labels.zone }} takes over a second. Look at its upstreams.

      - alert: PortolanUpstreamDown
        expr: sum by (job, to) (rate(coredns_proxy_healthcheck_failures_total[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: An upstream does not answer
          description: "{{ $labels.to }} keeps failing its health checks."

      - alert: PortolanAllUpstreamsDown
        expr: sum by (job) (rate(coredns_forward_healthcheck_broken_total[5m])) > 0
        for: 6m
        labels: { severity: critical }
        annotations:
          summary: Forwarded names do not resolve
          description: Queries keep finding every upstream of a forward directive down.

      - alert: PortolanReloadFailed
        expr: increase(coredns_reload_failed_total[1h]) > 0
        labels: { severity: warning }
        annotations:
          summary: A changed Corefile was refused
          description: "{{ $labels.instance }} kept its old configuration. Until the file is mended, no new Pod can start."

      - alert: PortolanReloadWaiting
        expr: portolan_reload_waiting_seconds > 600
        labels: { severity: warning }
        annotations:
          summary: A changed Corefile has not taken effect
          description: "{{ $labels.instance }} still serves its old configuration. Its log says what the new one waits for."

      - alert: PortolanPluginCrashed
        expr: increase(coredns_panics_total[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: A plugin threw an error
          description: A query to {{ $labels.instance }} got SERVFAIL because of a bug. The log has the error.

      - alert: PortolanSaturated
        expr: rate(nodejs_eventloop_active_seconds_total[5m]) > 0.8 and on (job, instance) coredns_build_info
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: A DNS server is nearly at its capacity
          description: "{{ $labels.instance }} is busy over 80% of the time. Add replicas, or raise its CPU limit."
