about: Threshold alarms, on the last Aodh that has them.
addons: true
account: wallaby
resources:
  busy:
    type: OS::Aodh::Alarm
    properties:
      meter_name: cpu_util
      statistic: max
      period: 600
      evaluation_periods: 2
      comparison_operator: gt
      threshold: 50
      description: The servers are busy
      enabled: false
      severity: critical
      repeat_actions: false
      alarm_actions: ["http://127.0.0.1:9/fired"]
      ok_actions: ["http://127.0.0.1:9/fired"]
      insufficient_data_actions: ["http://127.0.0.1:9/fired"]
      time_constraints: [{name: night, start: "0 1 * * *", duration: 600, timezone: UTC}]
      matching_metadata: {metadata.user_metadata.stack: web, tier: 1}
      query: [{field: resource_id, op: eq, value: db}]
  full:
    type: OS::Aodh::Alarm
    properties: {meter_name: volume.size, threshold: 100, matching_metadata: {metering.stack: web}}
  plain:
    type: OS::Aodh::Alarm
    properties: {meter_name: instance, threshold: 1}
parity:
  # Heat sends a null for what is left out, which Aodh refuses.
  set:
    full: &defaults {comparison_operator: eq, statistic: avg, period: 60, evaluation_periods: 1}
    plain: *defaults
expect:
  busy:
    show:
      threshold_rule:
        statistic: max
        period: 600
        query:
        - {field: resource_id, op: eq, value: db}
        - {field: metadata.user_metadata.stack, op: eq, value: web}
        - {field: metadata.user_metadata.tier, op: eq, value: "1"}
        - {field: project_id}
  full: {show: {threshold_rule: {query: [{field: metadata.metering.stack}, {field: project_id}]}}}
tamper:
- call: PUT alarming /alarms/<full>
  json: {name: x, type: threshold, repeat_actions: true, threshold_rule: {meter_name: volume.size, threshold: 100}}
  drift: {full: [query]}
updates:
- set:
    busy: {threshold: 60, query: null, matching_metadata: null}
    plain: {meter_name: vcpus}
  replaced: [plain]
  expect:
    busy: {show: {threshold_rule: {threshold: 60, query: [{field: project_id}]}}}
