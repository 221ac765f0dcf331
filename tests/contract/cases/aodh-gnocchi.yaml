about: The alarms on Gnocchi's measures, and one that combines them.
addons: true
resources:
  server:
    type: OS::Aodh::GnocchiResourcesAlarm
    properties:
      description: One server is busy
      resource_type: instance
      resource_id: 6d2c1c3e-0000-4000-8000-000000000001
      metric: cpu
      aggregation_method: mean
      comparison_operator: gt
      threshold: 80
      granularity: 300
      evaluation_periods: 2
      severity: moderate
      alarm_actions: ["http://127.0.0.1:9/fired"]
  metrics:
    type: OS::Aodh::GnocchiAggregationByMetricsAlarm
    properties:
      metrics: [6d2c1c3e-0000-4000-8000-000000000002, 6d2c1c3e-0000-4000-8000-000000000003]
      aggregation_method: max
      threshold: 0.5
  group:
    type: OS::Aodh::GnocchiAggregationByResourcesAlarm
    properties:
      resource_type: instance
      query: '{"=":{"server_group":  "web"}}'
      metric: cpu
      aggregation_method: "rate:mean"
      comparison_operator: lt
      threshold: 6000000000
      ok_actions: ["http://127.0.0.1:9/fired"]
  both:
    type: OS::Aodh::CompositeAlarm
    properties:
      composite_rule:
        operator: or
        rules:
        - &load
          type: gnocchi_aggregation_by_metrics_threshold
          metrics: [6d2c1c3e-0000-4000-8000-000000000002]
          aggregation_method: mean
          threshold: 1
        - and:
          - &memory
            type: gnocchi_resources_threshold
            resource_type: instance
            resource_id: 6d2c1c3e-0000-4000-8000-000000000001
            metric: memory.usage
            aggregation_method: mean
            threshold: 2
          - {<<: *load, threshold: 3}
parity:
  # Aodh's evaluator is running, and may or may not have come by.
  ignore: ["*.show.state_reason", "*.show.evaluate_timestamp"]
  # Heat sends a null for what is left out, which Aodh refuses.
  set:
    metrics: {comparison_operator: eq, granularity: 60, evaluation_periods: 1}
    group: {granularity: 60, evaluation_periods: 1}
expect:
  server:
    show:
      description: One server is busy
      gnocchi_resources_threshold_rule: {metric: cpu, threshold: 80, granularity: 300}
  metrics: {show: {gnocchi_aggregation_by_metrics_threshold_rule: {aggregation_method: max}}}
  group: {show: {gnocchi_aggregation_by_resources_threshold_rule: {comparison_operator: lt}}}
  both: {show: {type: composite, composite_rule: {or: [{threshold: 1}, {}]}}}
tamper:
- call: PUT alarming /alarms/<group>
  json:
    name: x
    type: gnocchi_aggregation_by_resources_threshold
    repeat_actions: true
    ok_actions: ["http://127.0.0.1:9/fired"]
    gnocchi_aggregation_by_resources_threshold_rule:
      resource_type: instance
      query: '{"=": {"server_group": "db"}}'
      metric: cpu
      aggregation_method: "rate:mean"
      comparison_operator: lt
      threshold: 6000000000
  drift: {group: [query]}
- call: PUT alarming /alarms/<both>
  json: {name: y, type: composite, repeat_actions: true, composite_rule: {or: [*load, *memory]}}
  drift: {both: [composite_rule]}
- {call: DELETE alarming /alarms/<metrics>, drift: {metrics: missing}}
updates:
- set:
    server: {threshold: 90, alarm_actions: null}
    metrics: {metrics: [6d2c1c3e-0000-4000-8000-000000000003]}
    group: {query: '{"and": [{"=": {"server_group": "web"}}, {"=": {"ended_at": null}}]}'}
    both: {composite_rule: {operator: and, rules: [*load, *memory]}}
  expect:
    server: {show: {alarm_actions: [], gnocchi_resources_threshold_rule: {threshold: 90}}}
    metrics:
      show:
        gnocchi_aggregation_by_metrics_threshold_rule:
          metrics: [6d2c1c3e-0000-4000-8000-000000000003]
    both: {show: {composite_rule: {and: [{threshold: 1}, {threshold: 2}]}}}
