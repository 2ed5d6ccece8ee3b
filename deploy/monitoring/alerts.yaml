# Prometheus rules that watch Driftbell itself. Route them by a path that does not depend on Driftbell.
# They expect the scrape job to be named "driftbell", and one installation for each job.
groups:
  - name: driftbell
    rules:
      - alert: DriftbellDown
        expr: absent(up{job="driftbell"} == 1)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No Driftbell replica answers. Check its pods and their logs.

      - alert: DriftbellRedisDown
        expr: max by (job) (driftbell_redis_up) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No replica can write to Redis, so nothing is told. Check that it is up and has memory left.

      # The next three stay quiet without Redis, which is then their one cause.
      - alert: DriftbellNoWatcher
        expr: |
          max by (job, cluster) (driftbell_watcher_active) == 0
          and on (job) max by (job) (driftbell_redis_up) == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No replica watches cluster {{ $labels.cluster }}. Start one with the role "all" or "watcher".

      - alert: DriftbellWatchStale
        expr: |
          max by (job, cluster) (driftbell_watch_age_seconds) > 120
          and on (job) max by (job) (driftbell_redis_up) == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: A watch of cluster {{ $labels.cluster }} shows no sign of life. Run "driftbell doctor".

      - alert: DriftbellQueueStuck
        expr: |
          max by (job, queue) (driftbell_queue_lag_seconds) > 60
          and on (job) max by (job) (driftbell_redis_up) == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Jobs wait in the {{ $labels.queue }} queue. Check that a worker is running.

      - alert: DriftbellJobsFailing
        expr: |
          sum by (job, queue) (rate(driftbell_jobs_total{outcome="failed"}[5m]))
          / sum by (job, queue) (rate(driftbell_jobs_total[5m])) > 0.25
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: Jobs of the {{ $labels.queue }} queue keep failing. Look for "job failed" in the log.

      - alert: DriftbellDeliveryFailing
        expr: |
          max by (job) (driftbell_failing_receivers) > 0
          and on (job) sum by (job) (rate(driftbell_deliveries_total{outcome!="sent"}[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: A receiver keeps refusing messages. Look for "delivery failed" in the log.

      # A missing watcher or worker stops a stage too, and has its own alert.
      - alert: DriftbellStageWedged
        expr: |
          max by (job, stage) (driftbell_stage_wedged) > 0
          unless on (job) max by (job) (driftbell_watcher_active) == 0
          unless on (job) max by (job) (driftbell_queue_lag_seconds) > 60
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: The {{ $labels.stage }} stage stands still, and has not recovered. Look for "wedged" in the log.

      - alert: DriftbellKeepsRecovering
        expr: |
          increase(driftbell_recoveries_total[1h]) > 3
          unless on (job) max by (job) (driftbell_stage_wedged) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} keeps stalling and recovering. Look for "wedged" in its log.'

      - alert: DriftbellClockSkew
        expr: abs(driftbell_clock_skew_seconds) > 10
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The clock of {{ $labels.instance }} differs from the time in use. Check NTP there, and on Redis's host.

      - alert: DriftbellWedged
        expr: driftbell_wedged_parts > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Part of {{ $labels.instance }} stands still. Its /healthz says which; restart it.

      - alert: DriftbellReloadRefused
        expr: driftbell_config_last_reload_successful == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} refused its new configuration, and may not start with it. Its log says why.'
