about: An instance with its firewall, volumes and elastic IP.
parity:
  set: {instance: {SubnetId: <private_subnet>}}  # Heat takes no name here
  wait: 5  # Neutron tells Nova of a floating IP in its own time
  ignore:
  # Null in Heat; each `object` is compared instead.
  - address.show
  - firewall.show
  - first.show
  - instance.show
  - second.show
  # We name the port, to know it again in an adoption.
  - instance.ports.ports.name
  - address.object.*.port_details.name
  # We attach `Volumes` at the boot. Attached later, as by Heat, the lab's Nova calls it /dev/sdb.
  - first.object.*.device
  - instance.disks.*.device
resources:
  firewall:
    type: AWS::EC2::SecurityGroup
    properties:
      GroupDescription: web
      SecurityGroupIngress:
        - {IpProtocol: tcp, FromPort: "22", ToPort: "22", CidrIp: 192.0.2.0/24}
        - {IpProtocol: icmp, FromPort: "-1", ToPort: "-1", CidrIp: 0.0.0.0/0}
  first: {type: AWS::EC2::Volume, properties: {AvailabilityZone: nova, Size: 1}}
  second:
    type: AWS::EC2::Volume
    properties: {AvailabilityZone: nova, Size: 1, Tags: [{Key: use, Value: logs}]}
  instance:
    type: AWS::EC2::Instance
    properties:
      ImageId: cirros
      InstanceType: m1.tiny
      SubnetId: private-subnet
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
expect:
  firewall:
    show:
      description: web
      security_group_rules:
        - {protocol: tcp, port_range_min: 22, remote_ip_prefix: 192.0.2.0/24}
        - {protocol: icmp, port_range_min: null}
        - {direction: egress}
        - {direction: egress}
  first: {show: {status: in-use, attachments: [{server_id: <instance>}]}}
  second: {show: {status: in-use, metadata: {use: logs}}}
  instance: {AvailabilityZone: nova, show: {status: ACTIVE, metadata: {role: web}}}
  address: {AllocationId: <address>}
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
      address: {InstanceId: null}
    expect:
      instance: {show: {metadata: {role: db}}}
      firewall: {show: {security_group_rules: [{direction: egress, port_range_max: 53}]}}
      address: {show: {port_id: null}}
