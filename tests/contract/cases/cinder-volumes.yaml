about: Volumes that boot a server, are attached to it, and grow there.
parity:
  wait: 5  # Neutron tells Nova of a floating IP in its own time
  ignore: [floating.show]  # null in Heat
before:
  Ussuri: {updates.1: null}  # the boot volume cannot be spared
resources:
  root:
    type: OS::Cinder::Volume
    properties: {size: 1, image: cirros}
  data:
    type: OS::Cinder::Volume
    properties:
      name: contract-data
      description: Holds data
      size: 1
      availability_zone: nova
      volume_type: __DEFAULT__
      metadata: {owner: web}
      scheduler_hints: {rack: a}
      read_only: true
  clone:
    type: OS::Cinder::Volume
    properties: {name: contract-clone, source_volid: {get_resource: root}}
  server:
    type: OS::Nova::Server
    depends_on: clone
    properties:
      flavor: m1.tiny
      networks: [{network: private}]
      block_device_mapping_v2:
      - {volume_id: {get_resource: root}, delete_on_termination: true}
      - {image: cirros, volume_size: 1, boot_index: -1, delete_on_termination: true}
  attachment:
    type: OS::Cinder::VolumeAttachment
    properties: {instance_uuid: {get_resource: server}, volume_id: {get_resource: data}}
  floating: {type: OS::Nova::FloatingIP}
  association:
    type: OS::Nova::FloatingIPAssociation
    properties: {server_id: {get_resource: server}, floating_ip: {get_resource: floating}}
expect:
  root: {bootable: "true", attachments_list: [{server_id: <server>}]}
  clone: {size: "1", source_volid: <root>, snapshot_id: None, display_description: null}
  data:
    status: in-use
    display_name: contract-data
    display_description: Holds data
    volume_type: __DEFAULT__
    encrypted: "False"
    metadata_values: {owner: web, readonly: "True"}
  server:
    addresses: {private: [{"OS-EXT-IPS:type": floating}, {"OS-EXT-IPS:type": fixed}]}
    show: {image: ""}
tamper:
- call: PUT block-storage /volumes/<data>
  json: {volume: {name: x, metadata: {x: y}}}
  drift: {data: [metadata, name]}
- {call: PUT network /floatingips/<floating>, json: {floatingip: {port_id: null}}, drift: {association: missing}}
updates:
- set:
    data: {size: 2, read_only: false, description: null, metadata: {owner: db}}
  expect:
    data:
      size: "2"
      display_description: null
      metadata_values: {owner: db, readonly: "False"}
      attachments_list: [{server_id: <server>}]
- set:
    server: {config_drive: true}
  replaced: [server]
  expect:
    root: {attachments_list: [{server_id: <server>}]}
    data: {attachments_list: [{server_id: <server>}]}
