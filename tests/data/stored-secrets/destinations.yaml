heat_template_version: wallaby

parameters:
  token: {type: string}
  root_password: {type: string}

resources:
  inner:
    type: lib/hiding.yaml
    properties: {token: {get_param: token}}
  server:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [{allocate_network: none}]
      admin_pass: {get_param: root_password}
      metadata: {token: {get_param: token}, key: {get_file: .keys/deploy}}

outputs:
  token: {value: {get_param: token}}
  plain: {value: visible}
