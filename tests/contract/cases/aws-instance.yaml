about: An instance in a VPC, with its firewall, volumes and elastic IPs.
parity: false
resources:
  vpc: {type: AWS::EC2::VPC, properties: {CidrBlock: 10.77.0.0/16}}
  front:
    type: AWS::EC2::Subnet
    properties: {VpcId: {get_resource: vpc}, CidrBlock: 10.77.1.0/24, AvailabilityZone: nova}
  back:
    type: AWS::EC2::Subnet
    properties: {VpcId: {get_resource: vpc}, CidrBlock: 10.77.2.0/24}
  table: {type: AWS::EC2::RouteTable, properties: {VpcId: {get_resource: vpc}}}
  routing:
    type: AWS::EC2::SubnetRouteTableAssociation
    properties: {RouteTableId: {get_resource: table}, SubnetId: {get_resource: front}}
  gateway: {type: AWS::EC2::InternetGateway}
  uplink:
    type: AWS::EC2::VPCGatewayAttachment
    properties: {VpcId: {get_resource: vpc}, InternetGatewayId: {get_resource: gateway}}
  firewall:
    type: AWS::EC2::SecurityGroup
    properties:
      GroupDescription: web
      SecurityGroupIngress:
        - {IpProtocol: tcp, FromPort: "22", ToPort: "22", CidrIp: 192.0.2.0/24}
        - {IpProtocol: icmp, FromPort: "-1", ToPort: "-1", CidrIp: 0.0.0.0/0}
  nic:
    type: AWS::EC2::NetworkInterface
    properties:
      SubnetId: {get_resource: back}
      PrivateIpAddress: 10.77.2.20
      GroupSet: [{get_resource: firewall}]
  first: {type: AWS::EC2::Volume, properties: {AvailabilityZone: nova, Size: 1}}
  second:
    type: AWS::EC2::Volume
    properties: {AvailabilityZone: nova, Size: 1, Tags: [{Key: use, Value: logs}]}
  instance:
    type: AWS::EC2::Instance
    properties:
      ImageId: cirros
      InstanceType: m1.tiny
      SubnetId: {get_resource: front}
      SecurityGroups: [{get_resource: firewall}]
      Tags: [{Key: role, Value: web}]
      UserData: "#!/bin/sh\n"
      Volumes: [{Device: /dev/vdb, VolumeId: {get_resource: first}}]
  attachment:
    type: AWS::EC2::VolumeAttachment
    properties:
      InstanceId: {get_resource: instance}
      VolumeId: {get_resource: second}
      Device: /dev/vdc
  address: {type: AWS::EC2::EIP, properties: {InstanceId: {get_resource: instance}}}
  spare: {type: AWS::EC2::EIP, properties: {Domain: vpc}}
  association:
    type: AWS::EC2::EIPAssociation
    properties:
      AllocationId: {get_attr: [spare, AllocationId]}
      NetworkInterfaceId: {get_resource: nic}
expect:
  front: {AvailabilityZone: nova, show: {cidr: 10.77.1.0/24, network_id: <vpc>}}
  firewall:
    show:
      description: web
      security_group_rules:
        - {protocol: tcp, port_range_min: 22, remote_ip_prefix: 192.0.2.0/24}
        - {protocol: icmp, port_range_min: null}
        - {direction: egress}
        - {direction: egress}
  nic: {PrivateIpAddress: 10.77.2.20, show: {security_groups: [<firewall>]}}
  first: {show: {status: in-use, attachments: [{server_id: <instance>}]}}
  second: {show: {status: in-use, metadata: {use: logs}}}
  instance: {AvailabilityZone: nova, show: {status: ACTIVE, metadata: {role: web}}}
  address: {AllocationId: <address>, show: {router_id: <table>}}
  spare: {show: {port_id: <nic>}}
tamper:
  - call: PUT compute /servers/<instance>/metadata
    json: {metadata: {role: other}}
    drift: {instance: [Tags]}
  - call: PUT network /floatingips/<address>
    json: {floatingip: {port_id: null}}
    drift: {address: [InstanceId]}
updates:
  - set:
      instance: {Tags: [{Key: role, Value: db}]}
      firewall: {SecurityGroupEgress: [{IpProtocol: udp, FromPort: "53", ToPort: "53"}], SecurityGroupIngress: null}
      nic: {GroupSet: []}
      address: {InstanceId: null}
    expect:
      instance: {show: {metadata: {role: db}}}
      firewall: {show: {security_group_rules: [{direction: egress, port_range_max: 53}]}}
      nic: {show: {security_groups: []}}
      address: {show: {port_id: null}}
