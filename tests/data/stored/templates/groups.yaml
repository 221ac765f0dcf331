heat_template_version: wallaby

parameters:
  size: {type: number, default: 2}
  image: {type: string, default: cirros, description: Another one replaces the volume.}
  fail: {type: boolean, default: false}

resources:
  secret: {type: OS::Heat::RandomString}
  data:
    type: OS::Cinder::Volume
    properties: {size: 1, image: {get_param: image}}
  nodes:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: size}
      resource_def: {type: OS::Cinder::Volume, properties: {size: 1}}
  pool:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 1
      max_size: 5
      resource: {type: OS::Cinder::Volume, properties: {size: 1}}
  last:
    type: OS::Heat::TestResource
    depends_on: [secret, data, nodes, pool]
    properties: {fail: {get_param: fail}}

outputs:
  secret: {value: {get_attr: [secret, value]}}
