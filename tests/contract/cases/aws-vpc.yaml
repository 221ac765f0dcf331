about: A VPC whose subnet moves to a route table, and an interface with an elastic IP.
parity: false  # Heat fails on the VPCGatewayAttachment: it loses the route table's id
resources:
  vpc: {type: AWS::EC2::VPC, properties: {CidrBlock: 10.77.0.0/16}}
  subnet:
    type: AWS::EC2::Subnet
    properties: {VpcId: {get_resource: vpc}, CidrBlock: 10.77.1.0/24, AvailabilityZone: nova}
  table: {type: AWS::EC2::RouteTable, properties: {VpcId: {get_resource: vpc}}}
  routing:
    type: AWS::EC2::SubnetRouteTableAssociation
    properties: {RouteTableId: {get_resource: table}, SubnetId: {get_resource: subnet}}
  gateway: {type: AWS::EC2::InternetGateway}
  uplink:
    type: AWS::EC2::VPCGatewayAttachment
    properties: {VpcId: {get_resource: vpc}, InternetGatewayId: {get_resource: gateway}}
  nic:
    type: AWS::EC2::NetworkInterface
    properties:
      SubnetId: {get_resource: subnet}
      PrivateIpAddress: 10.77.1.20
      GroupSet: [default]
  address: {type: AWS::EC2::EIP, properties: {Domain: vpc}}
  association:
    type: AWS::EC2::EIPAssociation
    properties:
      AllocationId: {get_attr: [address, AllocationId]}
      NetworkInterfaceId: {get_resource: nic}
expect:
  subnet: {AvailabilityZone: nova, show: {cidr: 10.77.1.0/24, network_id: <vpc>}}
  nic: {PrivateIpAddress: 10.77.1.20}
  address: {AllocationId: <address>, show: {port_id: <nic>, router_id: <table>}}
tamper:
  - call: PUT network /ports/<nic>
    json: {port: {security_groups: []}}
    drift: {nic: [GroupSet]}
updates:
  - set: {nic: {GroupSet: []}}
    expect: {nic: {show: {security_groups: []}}}
