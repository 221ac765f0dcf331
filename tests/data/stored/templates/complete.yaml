heat_template_version: wallaby

parameters:
  password: {type: string, hidden: true}
  size: {type: number, default: 1}
  label: {type: string, default: none}

resources:
  secret: {type: OS::Heat::RandomString}
  key:
    type: OS::Nova::KeyPair
    properties: {name: {get_param: OS::stack_name}, save_private_key: true}
  network: {type: OS::Neutron::Net}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: network}, cidr: 192.0.2.0/24}
  port:
    type: OS::Neutron::Port
    properties:
      network: {get_resource: network}
      fixed_ips: [{subnet: {get_resource: subnet}}]
  server:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      key_name: {get_resource: key}
      networks: [{port: {get_resource: port}}]
      metadata: {label: {get_param: label}}
      user_data_format: RAW
      user_data:
        str_replace:
          template: {get_file: files/boot.sh}
          params: {PASSWORD: {get_param: password}}
  db: {type: Stored::Disk}
  attachment:
    type: OS::Cinder::VolumeAttachment
    properties: {instance_uuid: {get_resource: server}, volume_id: {get_attr: [db, volume]}}
  nodes:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: size}
      resource_def: {type: lib/disk.yaml}
  pool:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 1
      max_size: 3
      resource: {type: lib/disk.yaml}
  container: {type: OS::Swift::Container}
  zone:
    type: OS::Designate::Zone
    properties: {name: stored.example.org., email: admin@example.org}

outputs:
  password: {value: {get_param: password}}
  secret: {value: {get_attr: [secret, value]}}
  private_key: {value: {get_attr: [key, private_key]}}
  db_secret: {value: {get_attr: [db, secret]}}
  address: {value: {get_attr: [port, fixed_ips, 0, ip_address]}}
  script: {value: {get_file: files/boot.sh}}
  label: {value: {get_param: label}}
