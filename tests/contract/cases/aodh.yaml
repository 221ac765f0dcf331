about: The alarms that Aodh serves without Gnocchi.
extras: true
resources:
  event:
    type: OS::Aodh::EventAlarm
    properties:
      description: A server stopped
      event_type: compute.instance.update
      query: [{field: traits.state, op: eq, value: stopped}]
      severity: critical
      repeat_actions: false
      alarm_actions: ["http://127.0.0.1:9/fired"]
      ok_actions: ["http://127.0.0.1:9/ok"]
      insufficient_data_actions: ["http://127.0.0.1:9/fired"]
      time_constraints: [{name: night, start: "0 1 * * *", duration: 600, timezone: UTC}]
  load:
    type: OS::Aodh::PrometheusAlarm
    properties: {query: node_load1, comparison_operator: gt, threshold: 4}
  balancer:
    type: OS::Octavia::LoadBalancer
    properties: {vip_subnet: private-subnet}
  pool:
    type: OS::Octavia::Pool
    properties: {loadbalancer: {get_resource: balancer}, protocol: HTTP, lb_algorithm: ROUND_ROBIN}
  health:
    type: OS::Aodh::LBMemberHealthAlarm
    properties: {pool: {get_resource: pool}, stack: some-stack, autoscaling_group_id: some-group}
expect:
  event:
    show:
      type: event
      description: A server stopped
      severity: critical
      alarm_actions: ["http://127.0.0.1:9/fired"]
      time_constraints: [{name: night, duration: 600}]
      event_rule: {event_type: compute.instance.update, query: [{field: traits.state, type: string}]}
  load: {show: {enabled: true, repeat_actions: true, prometheus_rule: {threshold: 4}}}
  health: {show: {loadbalancer_member_health_rule: {pool_id: <pool>, stack_id: some-stack}}}
tamper:
- call: PUT alarming /alarms/<load>
  json: {name: x, type: prometheus, repeat_actions: true, prometheus_rule: {query: up, comparison_operator: gt, threshold: 4}}
  drift: {load: [query]}
- {call: DELETE alarming /alarms/<health>, drift: {health: missing}}
updates:
- set:
    event: {query: null, ok_actions: null, enabled: false}
    load: {threshold: 8.5}
    health: {autoscaling_group_id: another}
  expect:
    event: {show: {enabled: false, ok_actions: []}}
    load: {show: {prometheus_rule: {threshold: 8.5}}}
    health: {show: {loadbalancer_member_health_rule: {autoscaling_group_id: another}}}
