about: Heat's own common types, which make no cloud object.
parity:
  paths: [group.attributes.value, group.value, group.refs_map.2]
  ignore:
  - group.attributes  # an error in both, unless a path follows
  - random.value  # random
resources:
  script:
    type: OS::Heat::SoftwareConfig
    properties:
      group: script
      config: "#!/bin/sh\necho $greeting\n"
      inputs:
      - {name: greeting, type: String, default: hello, description: What to say, replace_on_change: true}
      - {name: bare}
      outputs: [{name: result, type: Json, description: What was said, error_output: true}, {name: bare}]
      options: {script: {verbose: true}}
  structured:
    type: OS::Heat::StructuredConfig
    properties:
      group: os-apply-config
      config: {port: {get_input: port}, hosts: [a, b]}
      inputs: [{name: port, type: Number, default: 80}]
      outputs: [{name: result}]
      options: {quiet: true}
  cloud:
    type: OS::Heat::CloudConfig
    properties:
      cloud_config:
        packages: [nginx, "yes"]
        package_update: true
        write_files: [{path: /etc/motd, permissions: "0644", content: "one\ncafé\n"}]
  inner:
    type: OS::Heat::MultipartMime
    properties: {parts: [{config: {get_resource: script}, filename: greet.sh, subtype: x-shellscript}]}
  mime:
    type: OS::Heat::MultipartMime
    properties:
      group: cloud-init
      parts:
      - {config: {get_resource: cloud}}
      - {config: "#!/bin/sh\necho inline\n", type: text}
      - {config: {get_resource: inner}, type: multipart}
  # With one character to choose from, the value is certain.
  certain:
    type: OS::Heat::RandomString
    properties: {length: 7, salt: pepper, character_classes: [], character_sequences: [{sequence: x, min: 2}]}
  random:
    type: OS::Heat::RandomString
    properties: {length: 32, character_classes: [{class: digits, min: 32}]}
  group:
    type: OS::Heat::ResourceGroup
    properties:
      count: 3
      index_var: "%n%"
      removal_policies: [{resource_list: ["1"]}]
      removal_policies_mode: update
      resource_def:
        type: OS::Heat::Value
        metadata: {role: member}
        properties: {value: member-%n%}
