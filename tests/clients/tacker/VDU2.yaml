heat_template_version: 2013-05-23

parameters:
  flavor: {type: string}
  image-VDU2: {type: string}
  zone: {type: string}
  net: {type: string}
  affinity: {type: string}

resources:
  VDU2:
    type: OS::Nova::Server
    properties:
      flavor: {get_param: flavor}
      image: {get_param: image-VDU2}
      availability_zone: {get_param: zone}
      networks: [{port: {get_resource: VDU2_CP1}}]
      scheduler_hints: {group: {get_param: affinity}}

  VDU2_CP1:
    type: OS::Neutron::Port
    properties: {network: {get_param: net}}
