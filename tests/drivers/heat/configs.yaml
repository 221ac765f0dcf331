heat_template_version: 2021-04-16

description: Each kind of config. configs.json holds the outputs that Heat 27.0.1 gave for it.

resources:
  script:
    type: OS::Heat::SoftwareConfig
    properties:
      group: script
      config: "#!/bin/sh\nFrom here on\r\necho hello\n"
      options: {retries: 2}
      inputs:
        - {name: bare}
        - {name: text, default: 5, description: Words, replace_on_change: true}
        - {name: number, type: Number, default: "2.5"}
        - {name: no_number, type: Number}
        - {name: empty_number, type: Number, default: ""}
        - {name: flag, type: Boolean, default: "True"}
        - {name: no_flag, type: Boolean}
        - {name: listed, type: CommaDelimitedList, default: "a,b"}
        - {name: no_list, type: CommaDelimitedList}
        - {name: map, type: Json, default: {a: 1}}
        - {name: list_as_json, type: Json, default: [1]}
        - {name: text_as_json, type: Json, default: '{"a": 1}'}
        - {name: no_map, type: Json}
      outputs:
        - {name: result}
        - {name: error, type: Json, error_output: true, description: Why}
  empty:
    type: OS::Heat::SoftwareConfig
  structured:
    type: OS::Heat::StructuredConfig
    properties:
      config: {a: [1, null], b: {get_input: x}}
  component:
    type: OS::Heat::SoftwareComponent
    properties:
      configs:
        - {tool: script, config: one}
        - {tool: puppet, actions: [DELETE]}
  cloud:
    type: OS::Heat::CloudConfig
    properties:
      cloud_config:
        write_files: [{path: /etc/motd, content: "Grüße\nline two\n", permissions: "0644"}]
        packages: &same [nginx]
        again: *same
        nothing: null
  no_cloud:
    type: OS::Heat::CloudConfig
  inner:
    type: OS::Heat::MultipartMime
    properties:
      parts:
        - {config: {get_resource: cloud}}
        - {config: "plain", filename: x-shellscript.sh}
  outer:
    type: OS::Heat::MultipartMime
    properties:
      group: boot
      parts:
        - {config: {get_resource: inner}, type: multipart}
        - {config: {get_resource: script}, subtype: x-shellscript, filename: 'a "b".sh'}
        - {config: "Grüße\n", filename: grüße.txt, subtype: plain}
        - {config: "not multipart", type: multipart}
        - {config: 0f0e0d0c-0b0a-4908-8706-050403020100}
        - {config: ""}
  no_parts:
    type: OS::Heat::MultipartMime

outputs:
  script: {value: {get_attr: [script, show]}}
  empty: {value: {get_attr: [empty, show]}}
  structured: {value: {get_attr: [structured, show]}}
  component: {value: {get_attr: [component, show]}}
  cloud: {value: {get_attr: [cloud, show]}}
  no_cloud: {value: {get_attr: [no_cloud, show]}}
  inner: {value: {get_attr: [inner, show]}}
  outer: {value: {get_attr: [outer, show]}}
  no_parts: {value: {get_attr: [no_parts, show]}}
  attributes:
    value:
      - get_attr: [script, config]
      - get_attr: [empty, config]
      - get_attr: [structured, config]
      - get_attr: [component, config]
      - get_attr: [cloud, config]
