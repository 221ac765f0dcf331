about: Each kind of config and deployment, on machines that exist already.
extras: true
parity: false  # no agent would answer Heat's deployments
waits: true
resources:
  one: {type: OS::Heat::DeployedServer, properties: {name: one}}
  two: {type: OS::Heat::DeployedServer, properties: {software_config_transport: POLL_TEMP_URL}}
  script:
    type: OS::Heat::SoftwareConfig
    properties: {group: script, config: "true", inputs: [{name: word}]}
  data:
    type: OS::Heat::StructuredConfig
    properties: {config: {word: {get_input: word}}, inputs: [{name: word}]}
  component:
    type: OS::Heat::SoftwareComponent
    properties: {configs: [{actions: [CREATE], tool: script, config: "true"}]}
  plain:
    type: OS::Heat::SoftwareDeployment
    properties: {server: {get_resource: one}, config: {get_resource: script}, input_values: {word: a}}
  structured:
    type: OS::Heat::StructuredDeployment
    properties:
      server: {get_resource: two}
      config: {get_resource: data}
      input_values: {word: a}
      signal_transport: TEMP_URL_SIGNAL
  group:
    type: OS::Heat::SoftwareDeploymentGroup
    properties: {servers: &first {a: {get_resource: one}}, config: {get_resource: component}}
  old_group:
    type: OS::Heat::SoftwareDeployments
    properties: {servers: *first, config: {get_resource: script}}
  structured_group:
    type: OS::Heat::StructuredDeploymentGroup
    properties: {servers: *first, config: {get_resource: data}}
  old_structured_group:
    type: OS::Heat::StructuredDeployments
    properties: {servers: *first, config: {get_resource: data}}
expect:
  one: {name: one}
  two: {os_collect_config: {collectors: [request, local]}}
  plain: {deploy_status_code: 0, show: {server_id: <one>, action: CREATE, status: COMPLETE}}
  structured: {show: {server_id: <two>, status: COMPLETE, input_values: {word: a}}}
  group: &ran {deploy_status_codes: {a: 0}}
  old_group: *ran
  structured_group: *ran
  old_structured_group: *ran
updates:
- set:
    one: {name: uno}
    two: {software_config_transport: POLL_SERVER_CFN}
    plain: {input_values: {word: b}}
    data: {config: {other: {get_input: word}}}
    component: {configs: [{actions: [CREATE, UPDATE], tool: script, config: "false"}]}
    group: &both {servers: {a: {get_resource: one}, b: {get_resource: two}}}
    old_group: *both
    structured_group: *both
    old_structured_group: *both
  replaced: [component, data]
  expect:
    one: {name: uno}
    two: {os_collect_config: {collectors: [cfn, local]}}
    plain: {show: {action: UPDATE, status: COMPLETE, input_values: {word: b}}}
    structured: {show: {action: UPDATE, status: COMPLETE}}
    group: &both_ran {deploy_status_codes: {a: 0, b: 0}}
    old_group: *both_ran
    structured_group: *both_ran
    old_structured_group: *both_ran
