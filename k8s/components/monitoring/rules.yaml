apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {name: leadline, namespace: leadline}
spec:
  groups:
    - name: leadline
      rules:
        - alert: LeadlineReplicaDown
          expr: up{job="leadline"} == 0
          for: 5m
          labels: {severity: warning}
          annotations: {summary: "{{ $labels.instance }} does not answer."}
        - alert: LeadlineNoCoordinator
          expr: absent(leadline_trials_pending >= 0)  # it is NaN while the database does not answer
          for: 5m
          labels: {severity: critical}
          annotations: {summary: "No coordinator is serving from the database."}
        - alert: LeadlineCallsFailing
          expr: |
            sum by (service) (rate(leadline_calls_total{code=~"INTERNAL|UNKNOWN|UNAVAILABLE|DEADLINE_EXCEEDED|DATA_LOSS"}[5m]))
              / sum by (service) (rate(leadline_calls_total[5m])) > 0.05
          for: 10m
          labels: {severity: critical}
          annotations: {summary: "Over 5% of calls to {{ $labels.service }} fail through no fault of the caller."}
        - alert: LeadlineOverloaded
          expr: sum by (service) (rate(leadline_calls_total{code="RESOURCE_EXHAUSTED"}[5m])) > 0
          for: 10m
          labels: {severity: warning}
          annotations: {summary: "{{ $labels.service }} is turning calls away."}
        - alert: LeadlineQueueing
          expr: avg_over_time(leadline_queue_length[5m]) > 4
          for: 10m
          labels: {severity: warning}
          annotations: {summary: "Calls are queueing at {{ $labels.instance }}."}
        - alert: LeadlineRunsLost
          expr: sum(increase(leadline_runs_lost_total[30m])) > 5
          labels: {severity: warning}
          annotations: {summary: "Over 5 simulations were lost in 30 minutes."}
        # Every coordinator counts the same campaigns. A person may pause one for good, so only a rise counts.
        - alert: LeadlineCampaignPaused
          expr: max(leadline_campaigns{state="paused"}) > max(min_over_time(leadline_campaigns{state="paused"}[1h]))
          for: 5m
          labels: {severity: info}
          annotations: {summary: "A campaign has paused, and `leadline status` says why."}
