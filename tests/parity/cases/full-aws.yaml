about: The properties of EC2's instance and security group that the contract leaves unset.
parity:
  ignore:
  # Null in Heat; each `object` is compared instead.
  - firewall.show
  - guarded.show
  - plugged.show
  - vpc.show  # null in Heat
  - plugged.AvailabilityZone  # null in Heat whenever the property is given
  - guarded.ports.ports.name  # we name the port, to know it again in an adoption
  - key.show.id  # a serial number
resources:
  key:
    type: OS::Nova::KeyPair
    properties:
      name: parity-ec2
      public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl
  group: {type: OS::Nova::ServerGroup, properties: {policies: [affinity]}}
  vpc: {type: AWS::EC2::VPC, properties: {CidrBlock: 10.78.0.0/16}}
  peers: {type: OS::Neutron::SecurityGroup, properties: {name: parity-peers}}
  firewall:
    type: AWS::EC2::SecurityGroup
    properties:
      GroupDescription: Talks to its peers
      VpcId: {get_resource: vpc}
      SecurityGroupIngress:
      - {IpProtocol: tcp, FromPort: "80", ToPort: "81", SourceSecurityGroupId: {get_resource: peers}}
      - {IpProtocol: udp, FromPort: "53", ToPort: "53", SourceSecurityGroupName: {get_resource: peers}}
      SecurityGroupEgress: [{IpProtocol: tcp, FromPort: "443", ToPort: "443", CidrIp: 203.0.113.0/24}]
  nic: {type: OS::Neutron::Port, properties: {network: private}}
  plugged:
    type: AWS::EC2::Instance
    properties:
      ImageId: cirros
      InstanceType: m1.tiny
      AvailabilityZone: nova
      KeyName: {get_resource: key}
      NetworkInterfaces: [{NetworkInterfaceId: {get_resource: nic}, DeviceIndex: "0"}]
      NovaSchedulerHints: [{Key: group, Value: {get_resource: group}}]
      BlockDeviceMappings:
      - {DeviceName: vdb, Ebs: {SnapshotId: <snapshot>, VolumeSize: "2", DeleteOnTermination: true}}
  guarded:
    type: AWS::EC2::Instance
    properties:
      ImageId: cirros
      InstanceType: m1.tiny
      SubnetId: <private_subnet>
      SecurityGroupIds: [{get_resource: firewall}]
