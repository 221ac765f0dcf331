heat_template_version: 2021-04-16
description: One of everything whose state Heat keeps to itself.
parameters:
  word: {type: string, hidden: true}
  count: {type: number, default: 3}
  remove: {type: comma_delimited_list, default: ''}
resources:
  password: {type: OS::Heat::RandomString}
  key:
    type: OS::Nova::KeyPair
    properties: {name: {get_param: OS::stack_name}, public_key: {get_file: key.pub}}
  handle: {type: OS::Heat::WaitConditionHandle}
  wait:
    type: OS::Heat::WaitCondition
    properties: {handle: {get_resource: silent}, timeout: 60}
  silent:
    type: OS::Heat::WaitConditionHandle
    properties: {signal_transport: NO_SIGNAL}
  cfn_handle: {type: AWS::CloudFormation::WaitConditionHandle}
  script:
    type: OS::Heat::SoftwareConfig
    properties:
      group: script
      config:
        list_join:
          - ' '
          - [{get_param: word}, {get_attr: [password, value]}, {get_attr: [handle, curl_cli]}]
  boot:
    type: OS::Heat::MultipartMime
    properties: {parts: [{config: {get_resource: script}}]}
  server:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      key_name: {get_resource: key}
      networks: [{subnet: private-subnet}]
      user_data_format: SOFTWARE_CONFIG
      user_data: {get_resource: boot}
  deployment:
    type: OS::Heat::SoftwareDeployment
    properties:
      server: {get_resource: server}
      config: {get_resource: script}
      signal_transport: NO_SIGNAL
  disk: {type: OS::Cinder::Volume, properties: {size: 1}}
  attachment:
    type: OS::Cinder::VolumeAttachment
    properties: {instance_uuid: {get_resource: server}, volume_id: {get_resource: disk}}
  group:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: count}
      removal_policies: [{resource_list: {get_param: remove}}]
      resource_def: {type: member.yaml}
  chain:
    type: OS::Heat::ResourceChain
    properties: {resources: [member.yaml, OS::Heat::RandomString]}
  pool:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 1
      max_size: 5
      desired_capacity: 2
      resource: {type: OS::Heat::RandomString}
  grow:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: pool}
      adjustment_type: change_in_capacity
      scaling_adjustment: 1
outputs:
  stack: {value: {get_param: OS::stack_id}}
  password: {value: {get_attr: [password, value]}}
  curl: {value: {get_attr: [handle, curl_cli]}}
  cfn_handle: {value: {get_resource: cfn_handle}}
  wait: {value: {get_resource: wait}}
  waited: {value: {get_attr: [wait, data]}}
  boot: {value: {get_attr: [boot, config]}}
  server: {value: {get_attr: [server, name]}}
  agent: {value: {get_attr: [server, os_collect_config]}}
  members: {value: {get_attr: [group, refs_map]}}
  names: {value: {get_attr: [group, name]}}
  skipped: {value: {get_attr: [group, removed_rsrc_list]}}
  chain: {value: {get_attr: [chain, refs]}}
  pool: {value: {get_attr: [pool, outputs_list, value]}}
  alarm_url: {value: {get_attr: [grow, alarm_url]}}
  signal_url: {value: {get_attr: [grow, signal_url]}}
