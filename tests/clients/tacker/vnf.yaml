heat_template_version: 2013-05-23
description: A VNF in both of Tacker's styles. VDU1 is a scaling group, and VDU2 is numbered.

parameters:
  nfv: {type: json}

resources:
  VDU1_scale_group:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 1
      max_size: 3
      desired_capacity: {get_param: [nfv, VDU, VDU1, desired_capacity]}
      resource:
        type: VDU1.yaml
        properties:
          flavor: {get_param: [nfv, VDU, VDU1, computeFlavourId]}
          image-VirtualStorage: {get_param: [nfv, VDU, VirtualStorage, vcImageId]}
          net: {get_param: [nfv, CP, VDU1_CP1, network]}

  VDU2-0:
    type: VDU2.yaml
    depends_on: internalVL_subnet
    properties:
      flavor: {get_param: [nfv, VDU, VDU2-0, computeFlavourId]}
      image-VDU2: {get_param: [nfv, VDU, VDU2-0, vcImageId]}
      zone: {get_param: [nfv, VDU, VDU2-0, locationConstraints]}
      net: {get_resource: internalVL}
      affinity: {get_resource: apart}

  apart:
    type: OS::Nova::ServerGroup
    properties: {policies: [anti-affinity]}

  internalVL: {type: OS::Neutron::Net}

  internalVL_subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: internalVL}, cidr: 192.168.3.0/24}
