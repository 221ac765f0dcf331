heat_template_version: wallaby

parameters:
  label: {type: string}

resources:
  secret: {type: OS::Heat::RandomString}
  data:
    type: OS::Cinder::Volume
    properties: {size: 1}
  server:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [{network: private}]
      metadata: {label: {get_param: label}}

outputs:
  secret: {value: {get_attr: [secret, value]}}
  label: {value: {get_param: label}}
  image: {value: {get_attr: [server, show, image, id]}}
