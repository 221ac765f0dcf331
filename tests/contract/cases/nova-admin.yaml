about: Flavors, aggregates, volume types, QoS and quotas, which take an administrator.
account: admin
parity:
  ignore:
  # Heat asks for the quota of a project that is not there.
  - cores.show
  - gigabytes.show
  # An aggregate's id is a serial number.
  - rack.show.id
  - zone.show.id
resources:
  project: {type: OS::Keystone::Project}
  other: {type: OS::Keystone::Project}
  flavor:
    type: OS::Nova::Flavor
    properties:
      name: contract-flavor
      flavorid: contract-1
      ram: 64
      vcpus: 2
      disk: 3
      ephemeral: 1
      rxtx_factor: 1.5
      is_public: false
      tenants: [{get_resource: project}]
      extra_specs: {"hw:cpu_sockets": 2, colour: red}
  unnamed: {type: OS::Nova::Flavor, properties: {ram: 64, vcpus: 1, swap: 16, is_public: false}}
  zone:
    type: OS::Nova::HostAggregate
    properties: {name: contract-zone, availability_zone: contract, metadata: {ssd: "true"}}
  rack:
    type: OS::Nova::HostAggregate
    properties: {name: contract-rack, hosts: [lab]}
  cores:
    type: OS::Nova::Quota
    properties: {project: {get_resource: project}, cores: 3, key_pairs: 4}
  gigabytes:
    type: OS::Cinder::Quota
    properties: {project: {get_resource: project}, gigabytes: 30, backups: 2}
  plain:
    type: OS::Cinder::VolumeType
    properties: {name: contract-plain, description: Plain, metadata: {"paint:colour": red}}
  fast: {type: OS::Cinder::VolumeType, properties: {name: contract-fast}}
  secure:
    type: OS::Cinder::VolumeType
    properties: {name: contract-secure, is_public: false, projects: [{get_resource: project}]}
  encryption:
    type: OS::Cinder::EncryptedVolumeType
    properties: {volume_type: {get_resource: secure}, provider: luks, cipher: aes-xts-plain64, key_size: 256}
  qos:
    type: OS::Cinder::QoSSpecs
    properties: {name: contract-qos, specs: {consumer: both, read_iops_sec: "100"}}
  limited:
    type: OS::Cinder::QoSAssociation
    properties: {qos_specs: {get_resource: qos}, volume_types: [{get_resource: secure}]}
  bare: {type: OS::Cinder::VolumeType, properties: {name: contract-bare}}
  volume:  # the lab's back end changes a volume's type only to one with the same specs
    type: OS::Cinder::Volume
    depends_on: [plain, bare]
    properties: {size: 1, volume_type: {get_resource: bare}}
expect:
  flavor:
    is_public: false
    extra_specs: {"hw:cpu_sockets": "2", colour: red}
    show: {id: contract-1, swap: 0, "OS-FLV-EXT-DATA:ephemeral": 1, rxtx_factor: 1.5}
  zone: {show: {availability_zone: contract, metadata: {ssd: "true"}}}
  rack: {show: {hosts: [lab], availability_zone: null}}
  cores: {show: {cores: 3, key_pairs: 4}}
  gigabytes: {show: {gigabytes: 30}}
  plain: {show: {description: Plain, is_public: true, extra_specs: {"paint:colour": red}}}
  secure: {show: {is_public: false, qos_specs_id: <qos>}}
  encryption: {show: {volume_type_id: <secure>, key_size: 256, control_location: front-end}}
  qos: {show: {consumer: both, specs: {read_iops_sec: "100"}}}
  volume: {volume_type: contract-bare}
tamper:
- {call: POST compute /flavors/<flavor>/os-extra_specs, json: {extra_specs: {x: y}}, drift: {}}
- call: POST compute /flavors/<flavor>/action
  json: {addTenantAccess: {tenant: <other>}}
  drift: {flavor: [extra_specs, tenants]}
- {call: DELETE compute /flavors/<unnamed>, drift: {unnamed: missing}}
- {call: POST compute /os-aggregates/<rack>/action, json: {remove_host: {host: lab}}, drift: {rack: [hosts]}}
- {call: PUT compute /os-quota-sets/<project>, json: {quota_set: {cores: 9}}, drift: {cores: [cores]}}
- {call: PUT block-storage /os-quota-sets/<project>, json: {quota_set: {backups: 9}}, drift: {gigabytes: [backups]}}
- {call: DELETE block-storage /types/<plain>/extra_specs/paint%3Acolour, drift: {plain: [metadata]}}
- {call: PUT block-storage /types/<secure>/encryption/provider, json: {encryption: {key_size: 512}}, drift: {encryption: [key_size]}}
- {call: PUT block-storage /qos-specs/<qos>, json: {qos_specs: {x: y}}, drift: {qos: [specs]}}
- {call: GET block-storage /qos-specs/<qos>/disassociate, params: {vol_type_id: <secure>}, drift: {limited: [volume_types]}}
updates:
- set:
    flavor: {tenants: [{get_resource: other}], extra_specs: {colour: blue}}
    zone: {name: contract-renamed, availability_zone: elsewhere, metadata: {gpu: "true"}}
    rack: {metadata: {row: "1"}}
    cores: {cores: 5, injected_files: 2}
    gigabytes: {volumes: 7}
    plain: {description: null, metadata: null}
    secure: {name: contract-open, is_public: true, projects: null}
    encryption: {key_size: 512}
    qos: {specs: {write_iops_sec: "50"}}
    limited: {volume_types: [{get_resource: fast}]}
    volume: {volume_type: {get_resource: plain}}
  expect:
    flavor: {extra_specs: {colour: blue}}
    zone: {show: {name: contract-renamed, availability_zone: elsewhere, metadata: {gpu: "true"}}}
    cores: {show: {cores: 5}}
    gigabytes: {show: {volumes: 7}}
    secure: {show: {name: contract-open, is_public: true, qos_specs_id: null}}
    fast: {show: {qos_specs_id: <qos>}}
    encryption: {show: {key_size: 512}}
    qos: {show: {consumer: back-end, specs: {write_iops_sec: "50"}}}
    volume: {volume_type: contract-plain}
- set:
    flavor: {ram: 128}
    zone: {availability_zone: null}
  replaced: [zone]
  expect:
    zone: {show: {name: contract-renamed, availability_zone: null}}
    flavor: {show: {id: contract-1, ram: 128}}
