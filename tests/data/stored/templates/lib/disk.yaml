heat_template_version: wallaby

parameters:
  gigabytes: {type: number, default: 1}

resources:
  data:
    type: OS::Cinder::Volume
    properties: {size: {get_param: gigabytes}}
  secret: {type: OS::Heat::RandomString}

outputs:
  volume: {value: {get_resource: data}}
  secret: {value: {get_attr: [secret, value]}}
