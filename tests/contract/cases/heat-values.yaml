about: Values and configs, which are only in the store and so cannot drift.
parity: false  # they make no cloud object; tests/drivers/heat compares the configs with Heat's
resources:
  secret:
    type: OS::Heat::RandomString
    properties: {length: 4, character_classes: [], character_sequences: [{sequence: x}]}
  value: {type: OS::Heat::Value, properties: {type: string, value: {get_attr: [secret, value]}}}
  test: {type: OS::Heat::TestResource, properties: {value: {get_attr: [value, value]}}}
  pause: {type: OS::Heat::Delay, depends_on: test, properties: {min_wait: 0.01}}
  nothing: {type: OS::Heat::None, depends_on: pause, properties: {anything: 1}}
  script: {type: OS::Heat::SoftwareConfig, properties: {config: {get_attr: [test, output]}}}
  cloud: {type: OS::Heat::CloudConfig, properties: {cloud_config: {hostname: one}}}
  parts:
    type: OS::Heat::MultipartMime
    properties: {parts: [{config: {get_resource: script}}, {config: {get_resource: cloud}}]}
expect:
  secret: {value: xxxx}
  test: {output: xxxx}
  nothing: {anything: null}
  script: {config: xxxx}
  cloud: {config: "#cloud-config\nhostname: one\n"}
  parts: {show: {id: <parts>}}
updates:
- set:
    pause: {min_wait: 0.02}
    nothing: {anything: 2}
    cloud: {cloud_config: {hostname: two}}
  replaced: [cloud, parts]
  expect:
    cloud: {config: "#cloud-config\nhostname: two\n"}
- set:
    secret: {length: 2}
  replaced: [secret, script, parts]
  expect:
    value: {value: xx}
    script: {config: xx}
