heat_template_version: wallaby

parameters:
  more: {type: boolean, default: false}
  fail: {type: boolean, default: false}

resources:
  secret: {type: OS::Heat::RandomString}
  data:
    type: OS::Cinder::Volume
    properties: {size: 1}
  extra:
    type: OS::Cinder::Volume
    condition: {get_param: more}
    properties: {size: 1}
  last:
    type: OS::Heat::TestResource
    depends_on: [secret, data, extra]
    properties: {fail: {get_param: fail}}

outputs:
  secret: {value: {get_attr: [secret, value]}}
