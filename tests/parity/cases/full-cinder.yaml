about: Snapshots, the first form of block devices, and an attachment that names its device.
resources:
  restored: {type: OS::Cinder::Volume, properties: {snapshot_id: <snapshot>, size: 1}}
  root: {type: OS::Cinder::Volume, properties: {size: 1, image: cirros}}
  server:
    type: OS::Nova::Server
    properties:
      flavor: m1.tiny
      networks: [{network: private}]
      block_device_mapping:
      - {device_name: vda, volume_id: {get_resource: root}, delete_on_termination: false}
      - {device_name: vdb, snapshot_id: <snapshot>, volume_size: 2, delete_on_termination: true}
  attachment:
    type: OS::Cinder::VolumeAttachment
    properties:
      instance_uuid: {get_resource: server}
      volume_id: {get_resource: restored}
      mountpoint: /dev/vdc
