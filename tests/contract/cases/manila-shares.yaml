about: A share with its access rules, and another on a share network with a security service.
addons: true
resources:
  files:
    type: OS::Manila::Share
    properties:
      name: contract-files
      description: Uploads
      share_protocol: NFS
      size: 1
      metadata: {tier: gold}
      access_rules:
      - {access_type: ip, access_to: 10.0.0.0/24}
      - {access_type: ip, access_to: 10.0.1.5, access_level: ro}
  directory:
    type: OS::Manila::SecurityService
    properties:
      name: contract-directory
      type: ldap
      server: 192.0.2.10
      dns_ip: 192.0.2.53
      domain: example.test
      user: reader
      password: not-so-secret
  realm: {type: OS::Manila::SecurityService, properties: {type: kerberos, description: Spare}}
  served:
    type: OS::Manila::ShareNetwork
    properties:
      name: contract-served
      neutron_subnet: private-subnet
      security_services: [{get_resource: directory}]
  idle:
    type: OS::Manila::ShareNetwork
    properties: {description: No shares, security_services: [{get_resource: directory}]}
  homes:
    type: OS::Manila::Share
    properties:
      share_protocol: CIFS
      size: 1
      share_type: networked
      share_network: {get_resource: served}
expect:
  files:
    status: available
    show: {name: contract-files, description: Uploads, size: 1, metadata: {tier: gold}}
  directory: {show: {type: ldap, user: reader, description: null}}
  served: {cidr: 10.0.0.0/16, ip_version: 4}
  idle: {cidr: null, show: {name: null, description: No shares}}
  homes: {show: {name: null, description: null, share_network_id: <served>}}
tamper:
- call: POST shared-file-system /shares/<files>/action
  json: {allow_access: {access_type: ip, access_to: 0.0.0.0/0, access_level: rw}}
  microversion: "2.13"
  drift: {files: [access_rules]}
- call: PUT shared-file-system /security-services/<realm>
  json: {security_service: {description: Changed}}
  drift: {realm: [description]}
- call: POST shared-file-system /share-networks/<idle>/action
  json: {remove_security_service: {security_service_id: <directory>}}
  drift: {idle: [security_services]}
updates:
- set:
    files:
      name: contract-uploads
      description: null
      size: 2
      metadata: {owner: web}
      access_rules: [{access_type: ip, access_to: 10.0.1.5, access_level: rw}]
    realm: {server: 192.0.2.11, description: null}
    idle: {neutron_subnet: private-subnet, security_services: [{get_resource: realm}]}
  expect:
    files: {show: {name: contract-uploads, description: null, size: 2, metadata: {owner: web}}}
    realm: {show: {server: 192.0.2.11, description: null}}
- set:
    files: {share_protocol: CIFS, access_rules: null, metadata: null}
  replaced: [files]
