about: Both groups of instances, with one member each since servers are slow.
account: alt  # an InstanceGroup names no network, and other tests give `demo` several
parity: false  # the members are of the type that aws-instance covers
resources:
  net: {type: OS::Neutron::Net}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, cidr: 192.0.2.0/24}
  config:
    type: AWS::AutoScaling::LaunchConfiguration
    properties: {ImageId: cirros, InstanceType: m1.tiny}
  fixed:
    type: OS::Heat::InstanceGroup
    depends_on: subnet
    properties:
      AvailabilityZones: [nova]
      LaunchConfigurationName: {get_resource: config}
      Size: 1
      Tags: [{Key: role, Value: fixed}]
  elastic:
    type: AWS::AutoScaling::AutoScalingGroup
    properties:
      AvailabilityZones: [nova]
      LaunchConfigurationName: {get_resource: config}
      MinSize: 1
      MaxSize: 1
      VPCZoneIdentifier: [{get_resource: subnet}]
      Tags: [{Key: role, Value: elastic}]
  policy:
    type: AWS::AutoScaling::ScalingPolicy
    properties:
      AutoScalingGroupName: {get_resource: elastic}
      AdjustmentType: ExactCapacity
      ScalingAdjustment: 1
tamper:
- {call: PUT compute /servers/<fixed/*>/metadata, json: {metadata: {}}, drift: {fixed/*: [Tags]}}
- {call: PUT compute /servers/<elastic/*>/metadata, json: {metadata: {}}, drift: {elastic/*: [Tags]}}
updates:
- set:
    config: {UserData: for members to come}
    fixed: {Size: 0}
    elastic: {MinSize: 0}
    policy: {ScalingAdjustment: 0}
  signal: policy
  replaced: [config]
  expect:
    fixed: {InstanceList: null}
    elastic: {InstanceList: null}
