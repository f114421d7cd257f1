# Run with `promtool test rules alerts.test.yaml`. Series have a sample a minute.
rule_files: [alerts.yaml]

tests:
  - name: PortolanAbsent fires when the last replica goes
    interval: 1m
    input_series:
      - series: 'coredns_build_info{job="dns", instance="a", revision="portolan"}'
        values: 1x5 stale
    alert_rule_test:
      - { alertname: PortolanAbsent, eval_time: 9m, exp_alerts: [] }
      - alertname: PortolanAbsent
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: critical, revision: portolan }
            exp_annotations:
              summary: No DNS server is reporting
              description: Either every replica is down, or Prometheus no longer scrapes them.

  - name: PortolanReplicaDown fires for a DNS server, and for no other target
    interval: 1m
    input_series:
      - series: 'up{job="dns", instance="a"}'
        values: 1x5 0x20
      - series: 'coredns_build_info{job="dns", instance="a", revision="portolan"}'
        values: 1x5 stale
      - series: 'up{job="dns", instance="other"}'
        values: 0x25
    alert_rule_test:
      - { alertname: PortolanReplicaDown, eval_time: 9m, exp_alerts: [] }
      - alertname: PortolanReplicaDown
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: warning, job: dns, instance: a }
            exp_annotations:
              summary: A DNS server does not answer scrapes
              description: Look at the log of a. A forwarding loop or a bad Corefile ends it at start.

  - name: PortolanReplicaGone fires for a while when one has left, and not when another takes its place
    interval: 1m
    input_series:
      - series: 'up{job="dns", instance="a"}'
        values: 1x10 stale
      - series: 'coredns_build_info{job="dns", instance="a", revision="portolan"}'
        values: 1x10 stale
      - series: 'up{job="dns", instance="b"}'
        values: 1x20
      - series: 'coredns_build_info{job="dns", instance="b", revision="portolan"}'
        values: 1x20
      - series: 'up{job="rolled", instance="old"}'
        values: 1x10 stale
      - series: 'coredns_build_info{job="rolled", instance="old", revision="portolan"}'
        values: 1x10 stale
      - series: 'up{job="rolled", instance="new"}'
        values: _x9 1x11
      - series: 'coredns_build_info{job="rolled", instance="new", revision="portolan"}'
        values: _x9 1x11
    alert_rule_test:
      - { alertname: PortolanReplicaGone, eval_time: 10m, exp_alerts: [] }
      - alertname: PortolanReplicaGone
        eval_time: 13m
        exp_alerts:
          - exp_labels: { severity: info, job: dns, instance: a, revision: portolan }
            exp_annotations:
              summary: There are fewer DNS servers than a few minutes ago
              description: a has left Prometheus's targets, and no other has taken its place.
      - { alertname: PortolanReplicaGone, eval_time: 17m, exp_alerts: [] }

  - name: PortolanWatchFailing lasts as long as the fault, and a moment's does not fire it
    interval: 1m
    input_series:
      - series: 'portolan_kubernetes_watch_failing{job="dns", instance="a", resource="services"}'
        values: 0 1x89 0
      - series: 'portolan_kubernetes_watch_failing{job="dns", instance="b", resource="services"}'
        values: 0 1 1 0x90
    alert_rule_test:
      - { alertname: PortolanWatchFailing, eval_time: 2m, exp_alerts: [] }
      - alertname: PortolanWatchFailing
        eval_time: 90m
        exp_alerts:
          - exp_labels: { severity: warning, job: dns, instance: a }
            exp_annotations:
              summary: A DNS server cannot follow the cluster
              description: a cannot list or watch, and serves what it last knew. Its log has the cause.
      - { alertname: PortolanWatchFailing, eval_time: 91m, exp_alerts: [] }

  - name: PortolanClusterDataStale fires for data that keeps ageing, and not between bookmarks
    interval: 1m
    input_series:
      - series: 'portolan_kubernetes_data_age_seconds{job="dns", instance="a"}'
        values: 0+60x20
      - series: 'portolan_kubernetes_data_age_seconds{job="dns", instance="b"}'
        values: 60x20
    alert_rule_test:
      - { alertname: PortolanClusterDataStale, eval_time: 7m, exp_alerts: [] }
      - alertname: PortolanClusterDataStale
        eval_time: 9m
        exp_alerts:
          - exp_labels: { severity: critical, job: dns, instance: a }
            exp_annotations:
              summary: Cluster records may be out of date
              description: a has not heard from the API server for 5 minutes. Its log has the cause.

  - name: PortolanServingSnapshot fires unless the API server is soon reached
    interval: 1m
    input_series:
      - series: 'portolan_kubernetes_serving_snapshot{job="dns", instance="a"}'
        values: 1x10
      - series: 'portolan_kubernetes_serving_snapshot{job="dns", instance="b"}'
        values: 1 1 0x10
    alert_rule_test:
      - { alertname: PortolanServingSnapshot, eval_time: 1m, exp_alerts: [] }
      - alertname: PortolanServingSnapshot
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: warning, job: dns, instance: a }
            exp_annotations:
              summary: Cluster records come from a snapshot
              description: a has not reached the API server since it started, and knows no later change.

  - name: PortolanLosingQueries fires for one burst, and not for log lines
    interval: 1m
    input_series:
      - series: 'portolan_dropped_total{job="dns", instance="a", reason="udp_receive"}'
        values: 0x3 17000x5
      - series: 'portolan_dropped_total{job="dns", instance="a", reason="log_lines"}'
        values: 0+1000x9
    alert_rule_test:
      - { alertname: PortolanLosingQueries, eval_time: 3m, exp_alerts: [] }
      - alertname: PortolanLosingQueries
        eval_time: 4m
        exp_alerts:
          - exp_labels: { severity: warning, job: dns, instance: a, reason: udp_receive }
            exp_annotations:
              summary: A DNS server has just lost many queries
              description: a has dropped over 100 in two minutes, at the limit udp_receive.
      - { alertname: PortolanLosingQueries, eval_time: 7m, exp_alerts: [] }

  - name: PortolanDropping fires for steady drops, and not for one burst
    interval: 1m
    input_series:
      - series: 'portolan_dropped_total{job="dns", instance="a", reason="forward_in_flight"}'
        values: 1+10x30
      - series: 'portolan_dropped_total{job="dns", instance="a", reason="forward_waiting"}'
        values: 1 1 5000x28
    alert_rule_test:
      - { alertname: PortolanDropping, eval_time: 4m, exp_alerts: [] }
      - alertname: PortolanDropping
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: warning, job: dns, instance: a, reason: forward_in_flight }
            exp_annotations:
              summary: A DNS server keeps reaching a limit
              description: a drops work at the limit forward_in_flight.

  - name: PortolanFailingQueries fires when the share of SERVFAIL rises from 1% to 10%
    interval: 1m
    input_series:
      - series: 'coredns_dns_responses_total{job="dns", instance="a", rcode="SERVFAIL"}'
        values: 0+9x15 235+100x25
      - series: 'coredns_dns_responses_total{job="dns", instance="a", rcode="NOERROR"}'
        values: 0+900x40
    alert_rule_test:
      - { alertname: PortolanFailingQueries, eval_time: 15m, exp_alerts: [] }
      - alertname: PortolanFailingQueries
        eval_time: 35m
        exp_alerts:
          - exp_labels: { severity: critical, job: dns }
            exp_annotations:
              summary: Many queries end in SERVFAIL
              description: 10% of queries fail. The errors plugin logs why.

  - name: PortolanSlowQueries fires for the slow zone only
    interval: 1m
    input_series:
      - series: 'coredns_dns_request_duration_seconds_bucket{job="dns", instance="a", zone="slow.", le="0.512"}'
        values: 0+50x20
      - series: 'coredns_dns_request_duration_seconds_bucket{job="dns", instance="a", zone="slow.", le="4.096"}'
        values: 0+100x20
      - series: 'coredns_dns_request_duration_seconds_bucket{job="dns", instance="a", zone="slow.", le="+Inf"}'
        values: 0+100x20
      - series: 'coredns_dns_request_duration_seconds_bucket{job="dns", instance="a", zone=".", le="0.512"}'
        values: 0+100x20
      - series: 'coredns_dns_request_duration_seconds_bucket{job="dns", instance="a", zone=".", le="+Inf"}'
        values: 0+100x20
    alert_rule_test:
      - { alertname: PortolanSlowQueries, eval_time: 6m, exp_alerts: [] }
      - alertname: PortolanSlowQueries
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: warning, job: dns, zone: "slow." }
            exp_annotations:
              summary: Queries are slow
              description: One query in a hundred for the zone slow. takes over a second. Look at its upstreams.

  - name: PortolanUpstreamDown fires for an upstream that stays down, until it is back
    interval: 1m
    input_series:
      - series: 'portolan_forward_upstream_down{job="dns", instance="a", zone="corp.", to="192.0.2.1:53"}'
        values: 1x20 stale
      - series: 'portolan_forward_upstream_down{job="dns", instance="a", zone=".", to="192.0.2.2:53"}'
        values: 1x3 stale
    alert_rule_test:
      - { alertname: PortolanUpstreamDown, eval_time: 4m, exp_alerts: [] }
      - alertname: PortolanUpstreamDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, job: dns, zone: "corp.", to: "192.0.2.1:53" }
            exp_annotations:
              summary: An upstream does not answer
              description: 192.0.2.1:53, an upstream for corp., keeps failing its health checks.
      - { alertname: PortolanUpstreamDown, eval_time: 21m, exp_alerts: [] }

  - name: PortolanAllUpstreamsDown fires for a lasting outage, and not for a moment's
    interval: 1m
    input_series:
      - series: 'portolan_forward_all_upstreams_down{job="dns", instance="a", zone="corp.", to="192.0.2.1:53"}'
        values: 1 1 stale 1x17 stale
    alert_rule_test:
      - { alertname: PortolanAllUpstreamsDown, eval_time: 2m, exp_alerts: [] }
      - alertname: PortolanAllUpstreamsDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: critical, job: dns, zone: "corp.", to: "192.0.2.1:53" }
            exp_annotations:
              summary: Forwarded names do not resolve
              description: "Every upstream for corp. is down: 192.0.2.1:53."
      - { alertname: PortolanAllUpstreamsDown, eval_time: 21m, exp_alerts: [] }

  - name: PortolanZoneFailing fires for lasting failures, and leaves dead upstreams to the alert above
    interval: 1m
    input_series:
      - series: 'portolan_forward_zone_failing{job="dns", instance="a", zone="corp.", to="192.0.2.1:53"}'
        values: 1x20 stale
      - series: 'portolan_forward_zone_failing{job="dns", instance="a", zone="dead.", to="192.0.2.2:53"}'
        values: 1x25
      - series: 'portolan_forward_all_upstreams_down{job="dns", instance="a", zone="dead.", to="192.0.2.2:53"}'
        values: 1x25
    alert_rule_test:
      - { alertname: PortolanZoneFailing, eval_time: 2m, exp_alerts: [] }
      - alertname: PortolanZoneFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: critical, job: dns, zone: "corp.", to: "192.0.2.1:53" }
            exp_annotations:
              summary: Every forwarded query for a zone fails
              description: Queries for corp. get only SERVFAIL, REFUSED or silence from 192.0.2.1:53.
      - { alertname: PortolanZoneFailing, eval_time: 21m, exp_alerts: [] }

  - name: PortolanReloadFailed lasts for as long as the file is refused
    interval: 1m
    input_series:
      - series: 'portolan_corefile_refused{job="dns", instance="a"}'
        values: 0x5 1x114 0
    alert_rule_test:
      - { alertname: PortolanReloadFailed, eval_time: 5m, exp_alerts: [] }
      - alertname: PortolanReloadFailed
        eval_time: 120m
        exp_alerts:
          - exp_labels: { severity: warning, job: dns, instance: a }
            exp_annotations:
              summary: A changed Corefile was refused
              description: a kept its old configuration. Until the file is mended, no new Pod can start.
      - { alertname: PortolanReloadFailed, eval_time: 121m, exp_alerts: [] }

  - name: PortolanReloadWaiting fires after ten minutes
    interval: 1m
    input_series:
      - series: 'portolan_reload_waiting_seconds{job="dns", instance="a"}'
        values: 0+60x15
    alert_rule_test:
      - { alertname: PortolanReloadWaiting, eval_time: 9m, exp_alerts: [] }
      - alertname: PortolanReloadWaiting
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: warning, job: dns, instance: a }
            exp_annotations:
              summary: A changed Corefile has not taken effect
              description: a still serves its old configuration. Its log says what the new one waits for.

  - name: PortolanPluginCrashed fires at the first error
    interval: 1m
    input_series:
      - series: 'coredns_panics_total{job="dns", instance="a"}'
        values: 0x5 1x10
    alert_rule_test:
      - { alertname: PortolanPluginCrashed, eval_time: 5m, exp_alerts: [] }
      - alertname: PortolanPluginCrashed
        eval_time: 7m
        exp_alerts:
          - exp_labels: { severity: warning, job: dns, instance: a }
            exp_annotations:
              summary: A plugin threw an error
              description: A query to a got SERVFAIL because of a bug. The log has the error.

  - name: PortolanSaturated fires for a busy DNS server, and for no other Node process
    interval: 1m
    input_series:
      - series: 'nodejs_eventloop_active_seconds_total{job="dns", instance="a"}'
        values: 0+55x30
      - series: 'nodejs_eventloop_active_seconds_total{job="dns", instance="b"}'
        values: 0+30x30
      - series: 'nodejs_eventloop_active_seconds_total{job="dns", instance="other"}'
        values: 0+55x30
      - series: 'coredns_build_info{job="dns", instance="a", revision="portolan"}'
        values: 1x30
      - series: 'coredns_build_info{job="dns", instance="b", revision="portolan"}'
        values: 1x30
    alert_rule_test:
      - { alertname: PortolanSaturated, eval_time: 9m, exp_alerts: [] }
      - alertname: PortolanSaturated
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, job: dns, instance: a }
            exp_annotations:
              summary: A DNS server is nearly at its capacity
              description: a is busy over 80% of the time. Add replicas, or raise its CPU limit.
