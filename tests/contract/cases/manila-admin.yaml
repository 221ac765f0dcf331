about: A share type, and a share of that type.
addons: true
account: admin
resources:
  type:
    type: OS::Manila::ShareType
    properties:
      name: contract-type
      driver_handles_share_servers: false
      extra_specs: {"contract:tier": gold}
  private:
    type: OS::Manila::ShareType
    properties:
      name: contract-private
      driver_handles_share_servers: true
      snapshot_support: false
      is_public: false
  share:
    type: OS::Manila::Share
    properties: {share_protocol: NFS, size: 1, share_type: {get_resource: type}, is_public: true}
expect:
  type:
    show: {extra_specs: {"contract:tier": gold, driver_handles_share_servers: "False", snapshot_support: "True"}}
  private: {show: {"share_type_access:is_public": false, extra_specs: {snapshot_support: "False"}}}
  share: {show: {is_public: true}}
tamper:
- call: POST shared-file-system /types/<private>/extra_specs
  json: {extra_specs: {snapshot_support: "True"}}
  drift: {private: [extra_specs]}
- call: PUT shared-file-system /shares/<share>
  json: {share: {is_public: false}}
  drift: {share: [is_public]}
updates:
- set:
    type: {extra_specs: {"contract:speed": fast}}
    private: {snapshot_support: true}
  replaced: [private]
  expect:
    type: {show: {extra_specs: {"contract:speed": fast}}}
