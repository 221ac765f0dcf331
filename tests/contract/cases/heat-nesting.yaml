about: Each kind of nested stack and group, around a cloud object that is quick to make.
parity: false  # the objects are of a type that nova-admin compares
files:
  member.yaml:
    parameters: {label: {type: string}}
    resources:
      it: {type: OS::Nova::ServerGroup, properties: {name: {get_param: label}}}
    outputs: {name: {value: {get_attr: [it, show, name]}}}
resources:
  stack:
    type: OS::Heat::Stack
    properties: {template: {get_file: member.yaml}, parameters: {label: a}}
  cfn_stack:
    type: AWS::CloudFormation::Stack
    properties: {TemplateURL: member.yaml, Parameters: {label: a}}
  chain:
    type: OS::Heat::ResourceChain
    properties: {resources: [member.yaml], resource_properties: {label: a}}
  group:
    type: OS::Heat::ResourceGroup
    properties: {count: 1, resource_def: {type: OS::Nova::ServerGroup}}
  pool:
    type: OS::Heat::AutoScalingGroup
    properties: {min_size: 1, max_size: 3, resource: {type: OS::Nova::ServerGroup}}
  policy:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: pool}
      adjustment_type: change_in_capacity
      scaling_adjustment: -1
expect:
  stack: {outputs: {name: a}}
  cfn_stack: {Outputs.name: a}
  chain: {name: [a]}
  group: {refs: [<group/0>]}
  pool: {refs: [<pool/*>]}
tamper:
- {call: DELETE compute /os-server-groups/<stack/it>, drift: {stack/it: missing}}
- {call: DELETE compute /os-server-groups/<cfn_stack/it>, drift: {cfn_stack/it: missing}}
- {call: DELETE compute /os-server-groups/<chain/0/it>, drift: {chain/0/it: missing}}
- {call: DELETE compute /os-server-groups/<group/0>, drift: {group/0: missing}}
- {call: DELETE compute /os-server-groups/<pool/*>, drift: {pool/*: missing}}
updates:
- set:
    stack: {parameters: {label: b}}
    cfn_stack: {Parameters: {label: b}}
    chain: {resources: [member.yaml, member.yaml]}
    group: {removal_policies: [{resource_list: ["0"]}]}
    policy: {scaling_adjustment: 1}
  signal: policy
  replaced: [stack/it, cfn_stack/it]
  expect:
    stack: {outputs: {name: b}}
    cfn_stack: {Outputs.name: b}
    chain: {name: [a, a]}
    group: {refs: [<group/1>], removed_rsrc_list: ["0"]}
    pool: {current_size: 2}
