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

      # Metrics cannot tell a lost replica from a scale-down, so this one should wake nobody.
      - alert: PortolanReplicaGone
        expr: |
          last_over_time(coredns_build_info{revision="portolan"}[10m]) unless on (job, instance) up
            and on (job) (
              count by (job) (up and on (job, instance) last_over_time(coredns_build_info{revision="portolan"}[1d]))
                < floor(quantile_over_time(0.5, count by (job) (coredns_build_info{revision="portolan"})[10m:15s]))
            )
        for: 1m
        labels: { severity: info }
        annotations:
          summary: There are fewer DNS servers than a few minutes ago
          description: "{{ $labels.instance }} has left Prometheus's targets, and no other has taken its place."

      - alert: PortolanWatchFailing
        expr: max by (job, instance) (portolan_kubernetes_watch_failing) == 1
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: A DNS server cannot follow the cluster
          description: "{{ $labels.instance }} cannot list or watch, and serves what it last knew. Its log has the cause."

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

      - alert: PortolanLosingQueries
        expr: |
          sum by (job, instance, reason) (
            increase(portolan_dropped_total{reason!~"log_lines|metric_series|http_connections|events"}[2m])
          ) > 100
        labels: { severity: warning }
        annotations:
          summary: A DNS server has just lost many queries
          description: "{{ $labels.instance }} has dropped over 100 in two minutes, at the limit {{ $labels.reason }}."

      - alert: PortolanDropping
        expr: sum by (job, instance, reason) (rate(portolan_dropped_total[2m])) > 0
        for: 5m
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
        expr: count by (job, zone, to) (portolan_forward_upstream_down > 0)
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: An upstream does not answer
          description: "{{ $labels.to }}, an upstream for {{ $labels.zone }}, keeps failing its health checks."

      - alert: PortolanAllUpstreamsDown
        expr: count by (job, zone, to) (portolan_forward_all_upstreams_down > 0)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Forwarded names do not resolve
          description: "Every upstream for {{ $labels.zone }} is down: {{ $labels.to }}."

      # The gauge outlasts the last failure by two minutes, so one burst does not fire this.
      - alert: PortolanZoneFailing
        expr: |
          count by (job, zone, to) (portolan_forward_zone_failing > 0 unless portolan_forward_all_upstreams_down > 0)
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: Every forwarded query for a zone fails
          description: Queries for {{ $labels.zone }} get only SERVFAIL, REFUSED or silence from {{ $labels.to }}.

      - alert: PortolanReloadFailed
        expr: portolan_corefile_refused == 1
        for: 1m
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
