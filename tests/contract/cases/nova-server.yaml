about: A server with a key pair and a group, relabelled, resized, rebuilt and replaced.
parity:
  ignore:
  - key.show.id  # a serial number
  - server.show.description  # our token; null in Heat
before:
  Rocky:
    resources.group.properties.rules: null
    resources.group.properties.policies: [affinity]  # the lab has one host
    expect.group.show.policy: null
    expect.group.show.policies: [affinity]
  Stein: {expect.server.show.server_groups: null}
  Zed:
    resources.key.properties.name: contract-key
    expect.key.show.name: null
    expect.server.show.key_name: null
resources:
  key:
    type: OS::Nova::KeyPair
    properties:
      name: contract.key
      type: ssh
      public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl
  group:
    type: OS::Nova::ServerGroup
    properties: {name: contract-group, policies: [anti-affinity], rules: {max_server_per_host: 4}}
  firewall:
    type: OS::Neutron::SecurityGroup
    properties: {name: contract-server-firewall}
  server:
    type: OS::Nova::Server
    properties:
      name: contract (server)
      image: cirros
      flavor: m1.tiny
      key_name: {get_resource: key}
      availability_zone: nova
      admin_pass: first-password
      config_drive: true
      diskConfig: AUTO
      metadata: {role: web, ports: [80, 443]}
      tags: [blue]
      scheduler_hints: {group: {get_resource: group}}
      security_groups: [{get_resource: firewall}]
      networks: [{network: private}]
      user_data: "#!/bin/sh\necho one\n"
      user_data_update_policy: REBUILD
expect:
  key: {private_key: "", show: {name: contract.key, fingerprint: "65:96:2d:fc:e8:d5:a9:11:64:0c:0f:ea:00:6e:5b:bd"}}
  group: {show: {name: contract-group, policy: anti-affinity, members: [<server>]}}
  server:
    name: contract (server)
    tags: [blue]
    accessIPv4: ""
    instance_name: null
    os_collect_config: {}
    console_urls: {serial: "Cannot get console url: Unavailable console type serial."}
    addresses: {private: [{"OS-EXT-IPS:type": fixed, version: [4], network: {name: private}}]}
    show:
      status: ACTIVE
      key_name: contract.key
      config_drive: "True"
      OS-DCF:diskConfig: AUTO
      metadata: {role: web, ports: "[80, 443]"}
      flavor: {original_name: m1.tiny}
      security_groups: [{name: contract-server-firewall}]
      server_groups: [<group>]
tamper:
- {call: PUT compute /servers/<server>, json: {server: {name: x}}, drift: {}}
- {call: PUT compute /servers/<server>/tags, json: {tags: [x]}, microversion: "2.26", drift: {}}
- call: PUT compute /servers/<server>/metadata
  json: {metadata: {x: y}}
  drift: {server: [metadata, name, tags]}
updates:
- set:
    server: {name: renamed, metadata: {role: db}, tags: null, flavor: m1.small, admin_pass: second}
  expect:
    server:
      tags: []
      show: {name: renamed, status: ACTIVE, flavor: {original_name: m1.small}, metadata: {role: db}}
- set:
    server: {image: cirros-next, user_data: "#!/bin/sh\necho two\n"}
  expect:
    server: {show: {status: ACTIVE, metadata: {role: db}}}
- set:
    server: {flavor: m1.tiny, flavor_update_policy: REPLACE, personality: {/etc/motd: Hello}, user_data_update_policy: IGNORE}
  replaced: [server]
  expect:
    group: {show: {members: [<server>]}}
