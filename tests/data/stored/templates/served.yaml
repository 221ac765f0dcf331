heat_template_version: wallaby

parameters:
  password: {type: string, hidden: true}
  gigabytes: {type: number, default: 1}

resources:
  secret: {type: OS::Heat::RandomString}
  data:
    type: OS::Cinder::Volume
    properties: {size: {get_param: gigabytes}}
  pool:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 1
      max_size: 5
      resource: {type: OS::Cinder::Volume, properties: {size: 1}}
  grow:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: pool}
      adjustment_type: change_in_capacity
      scaling_adjustment: 1

outputs:
  password: {value: {get_param: password}}
  secret: {value: {get_attr: [secret, value]}}
  gigabytes: {value: {get_attr: [data, size]}}
  alarm_url: {value: {get_attr: [grow, alarm_url]}}
