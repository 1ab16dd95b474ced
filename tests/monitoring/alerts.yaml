# promtool's unit tests of the rules. Each has a series that must fire its alert and one that must not.
rule_files: [rules.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="leadline", instance="a"}', values: 0x20}
      - {series: 'up{job="leadline", instance="b"}', values: 1x17 0 0 0}
      - {series: 'leadline_calls_total{service="Surrogate", code="OK"}', values: 0+90x20}
      - {series: 'leadline_calls_total{service="Surrogate", code="INTERNAL"}', values: 0+10x20}
      - {series: 'leadline_calls_total{service="Coordinator", code="INVALID_ARGUMENT"}', values: 0+50x20}
      - {series: 'leadline_calls_total{service="Coordinator", code="RESOURCE_EXHAUSTED"}', values: 5x20}
      - {series: 'leadline_calls_total{service="Candidate", code="RESOURCE_EXHAUSTED"}', values: 0+1x20}
      - {series: 'leadline_queue_length{instance="a"}', values: 9x20}
      - {series: 'leadline_queue_length{instance="b"}', values: 1x20}
    alert_rule_test:
      - alertname: LeadlineReplicaDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: leadline, instance: a}
            exp_annotations: {summary: a does not answer.}
      - alertname: LeadlineCallsFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, service: Surrogate}
            exp_annotations: {summary: Over 5% of calls to Surrogate fail through no fault of the caller.}
      - alertname: LeadlineOverloaded
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, service: Candidate}
            exp_annotations: {summary: Candidate is turning calls away.}
      - alertname: LeadlineQueueing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: Calls are queueing at a.}
  - interval: 1m
    input_series:
      - {series: leadline_trials_pending, values: 0x10 NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN}
      - {series: leadline_runs_lost_total, values: 100x10 100+1x10}
      - {series: 'leadline_campaigns{state="paused"}', values: 1x10 2x100}
    alert_rule_test:
      - {alertname: LeadlineNoCoordinator, eval_time: 10m, exp_alerts: []}
      - {alertname: LeadlineRunsLost, eval_time: 10m, exp_alerts: []}
      - {alertname: LeadlineCampaignPaused, eval_time: 10m, exp_alerts: []}
      - {alertname: LeadlineCampaignPaused, eval_time: 100m, exp_alerts: []}
      - alertname: LeadlineNoCoordinator
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: No coordinator is serving from the database.}
      - alertname: LeadlineRunsLost
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Over 5 simulations were lost in 30 minutes.}
      - alertname: LeadlineCampaignPaused
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations: {summary: "A campaign has paused, and `leadline status` says why."}
