about: A VPN from a router to another site. Nothing says that the service needs the interface.
addons: true
resources:
  service:
    type: OS::Neutron::VPNService
    properties:
      name: contract-vpn
      description: To the office
      router: {get_resource: router}
      subnet: {get_resource: subnet}
  network: {type: OS::Neutron::Net}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: network}, cidr: 10.61.0.0/24}
  router:
    type: OS::Neutron::Router
    properties: {external_gateway_info: {network: public}}
  interface:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
  ike:
    type: OS::Neutron::IKEPolicy
    properties:
      name: contract-ike
      description: Phase one
      auth_algorithm: sha256
      encryption_algorithm: aes-256
      ike_version: v2
      pfs: group14
      lifetime: {value: 7200}
  spare: {type: OS::Neutron::IKEPolicy, properties: {lifetime: {value: 600}, description: Unused}}
  ipsec: {type: OS::Neutron::IPsecPolicy}
  connection:
    type: OS::Neutron::IPsecSiteConnection
    properties:
      name: contract-office
      description: The office
      vpnservice_id: {get_resource: service}
      ikepolicy_id: {get_resource: ike}
      ipsecpolicy_id: {get_resource: ipsec}
      peer_address: 192.0.2.1
      peer_id: office
      peer_cidrs: [10.62.0.0/24, 10.63.0.0/24]
      psk: not-so-secret
      mtu: 1400
      initiator: response-only
      dpd: {actions: restart, interval: 15, timeout: 60}
parity:
  after: {service: interface}
  set: {connection: {dpd: null}} # Neutron refuses any that Heat sends
expect:
  service: {name: contract-vpn, description: To the office, router_id: <router>, status: ACTIVE}
  ike: {description: Phase one, ike_version: v2, lifetime: {units: seconds, value: 7200}}
  ipsec: {transform_protocol: esp}
  connection:
    description: The office
    status: ACTIVE
    mtu: 1400
    peer_cidrs: [10.62.0.0/24, 10.63.0.0/24]
    dpd: {action: restart, interval: 15, timeout: 60}
tamper:
- call: PUT network /vpn/vpnservices/<service>
  json: {vpnservice: {admin_state_up: false}}
  drift: {service: [admin_state_up]}
- call: PUT network /vpn/ikepolicies/<spare>
  json: {ikepolicy: {pfs: group2}}
  drift: {spare: [pfs]}
- {call: DELETE network /vpn/ipsec-site-connections/<connection>, drift: {connection: missing}}
updates:
- set:
    service: {description: null}
    spare: {lifetime: null, auth_algorithm: sha512}
    connection: {name: contract-branch, admin_state_up: false}
  expect:
    service: {description: ""}
    spare: {auth_algorithm: sha512, lifetime: {value: 3600}}
    connection: {name: contract-branch, admin_state_up: false}
- set:
    ipsec: {pfs: group14}
    spare: {auth_algorithm: null}
  replaced: [ipsec, connection]
  expect:
    connection: {ipsecpolicy_id: <ipsec>}
