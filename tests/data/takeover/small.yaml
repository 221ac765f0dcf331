heat_template_version: 2021-04-16
description: Each thing that Heat's own update would disturb, and no server.
parameters:
  word: {type: string, hidden: true}
resources:
  network: {type: OS::Neutron::Net}
  script:
    type: OS::Heat::SoftwareConfig
    properties:
      config: {str_replace: {template: echo WORD, params: {WORD: {get_param: word}}}}
  deployment:
    type: OS::Heat::SoftwareDeployment
    properties: {server: elsewhere, config: {get_resource: script}, signal_transport: NO_SIGNAL}
  kept: {type: member.yaml, deletion_policy: Retain}
  pool:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 1
      max_size: 3
      desired_capacity: 1
      resource: {type: OS::Neutron::Net}
  grow:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: pool}
      adjustment_type: change_in_capacity
      scaling_adjustment: 1
outputs:
  pool: {value: {get_attr: [pool, refs]}}
