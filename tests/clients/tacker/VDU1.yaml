heat_template_version: 2013-05-23

parameters:
  flavor: {type: string}
  image-VirtualStorage: {type: string}
  net: {type: string}

resources:
  VDU1:
    type: OS::Nova::Server
    properties:
      flavor: {get_param: flavor}
      block_device_mapping_v2: [{volume_id: {get_resource: VirtualStorage}}]
      networks: [{port: {get_resource: VDU1_CP1}}]

  VirtualStorage:
    type: OS::Cinder::Volume
    properties: {image: {get_param: image-VirtualStorage}, size: 1}

  VDU1_CP1:
    type: OS::Neutron::Port
    properties: {network: {get_param: net}}
