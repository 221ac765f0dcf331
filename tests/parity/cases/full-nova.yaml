about: The properties of servers and key pairs that the contract leaves unset. An administrator sees user data.
account: admin
parity:
  ignore:
  - "*.location"  # added by the SDK through which Heat reads segments
  - "*segmentation_id"  # Neutron's choice
  # Ids that Nova counts or draws.
  - key.show.id
  - "*instance_name"
  - "*reservation_id"
  # The parts that set the guest up differ: see docs/departures.md.
  - "*user_data.boothook.sh"
  - "*user_data.cloud-config"
  - "*user_data.loguserdata.py"
  - "*user_data.part-handler.py"
  - "*user_data.run-cfn-userdata.sh"
  - "*user_data.cfn-boto-cfg"
  - "*user_data.cfn-metadata-server"
resources:
  key:
    type: OS::Nova::KeyPair
    properties:
      name: parity-key
      user: admin  # Heat fails on another user's key pair
      save_private_key: true
      public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl
  group: {type: OS::Nova::ServerGroup}
  net: {type: OS::Neutron::Net}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, cidr: 192.0.2.0/24}
  raw:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.small
      flavor_update_policy: REPLACE
      image_update_policy: REPLACE
      user_data_format: RAW
      user_data: "#!/bin/sh\necho café\n"
      block_device_mapping_v2:
      - {image: cirros-next, volume_size: 1, boot_index: 1, device_name: vdb,
         device_type: disk, disk_bus: virtio, volume_type: __DEFAULT__, delete_on_termination: true}
      networks:
      - {network: {get_resource: net}, fixed_ip: 192.0.2.10, tag: first}
      - subnet: {get_resource: subnet}
        port_extra_properties:
          admin_state_up: false
          binding:vnic_type: normal
          port_security_enabled: false
          value_specs: {description: From the specs}
  tooled:
    type: OS::Nova::Server
    metadata: {role: web}
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [{allocate_network: none}]
      user_data_format: HEAT_CFNTOOLS
      user_data: "#!/bin/sh\necho one\n"
  polling:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [{allocate_network: none}]
      user_data_format: SOFTWARE_CONFIG
      software_config_transport: POLL_TEMP_URL
      deployment_swift_data: {container: parity-deployments, object: polling}
