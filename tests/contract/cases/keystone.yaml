about: A domain with all that it can hold, and an entry in the catalog.
account: admin
parity: false  # Heat cannot delete an enabled domain, and a disabled one takes no projects
resources:
  domain:
    type: OS::Keystone::Domain
    properties: {name: contract-domain, description: For tests}
  project:
    type: OS::Keystone::Project
    properties: {name: contract-project, domain: {get_resource: domain}, description: Top, tags: [a]}
  child:
    type: OS::Keystone::Project
    properties: {domain: {get_resource: domain}, parent: {get_resource: project}, enabled: false}
  role: {type: OS::Keystone::Role, properties: {name: contract-role}}
  local: {type: OS::Keystone::Role, properties: {domain: {get_resource: domain}}}
  group:
    type: OS::Keystone::Group
    properties:
      name: contract-group
      domain: {get_resource: domain}
      description: Operators
      roles: [{role: reader, domain: {get_resource: domain}}]
  user:
    type: OS::Keystone::User
    properties:
      name: contract-user
      domain: {get_resource: domain}
      description: An operator
      email: operator@example.org
      password: first-password
      default_project: {get_resource: project}
      groups: [{get_resource: group}]
      roles: [{role: {get_resource: local}, project: {get_resource: project}}]
  key:
    type: OS::Nova::KeyPair
    properties:
      name: contract-users-key
      public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl
  of_user:
    type: OS::Keystone::UserRoleAssignment
    depends_on: user
    properties:
      user: {list_join: ["", ["contract-user{", {get_resource: domain}, "}"]]}
      roles: [{role: {get_resource: role}, project: {get_resource: child}}]
  of_group:
    type: OS::Keystone::GroupRoleAssignment
    properties:
      group: {get_resource: group}
      roles: [{role: {get_resource: role}, project: {get_resource: project}}]
  region:
    type: OS::Keystone::Region
    properties: {id: contract-region, description: North}
  zone: {type: OS::Keystone::Region, properties: {parent_region: {get_resource: region}}}
  service:
    type: OS::Keystone::Service
    properties: {name: contract-service, type: contract, description: Nothing, enabled: false}
  endpoint:
    type: OS::Keystone::Endpoint
    properties:
      name: contract-endpoint
      service: {get_resource: service}
      region: {get_resource: zone}
      interface: internal
      url: http://127.0.0.1:9/
      enabled: false
expect:
  domain: {show: {name: contract-domain, description: For tests, enabled: true}}
  project: {name: contract-project, domain_id: <domain>, parent_id: <domain>, is_domain: false, show: {tags: [a]}}
  child: {parent_id: <project>, enabled: false}
  local: {show: {domain_id: <domain>}}
  group: {show: {description: Operators}}
  user: {default_project_id: <project>, password_expires_at: null, show: {email: operator@example.org}}
  region: {show: {id: contract-region, description: North}}
  zone: {show: {parent_region_id: <region>}}
  service: {show: {type: contract, enabled: false}}
  endpoint: {show: {service_id: <service>, region_id: <zone>, interface: internal}}
tamper:
- {call: PATCH identity /domains/<domain>, json: {domain: {description: x}}, drift: {domain: [description]}}
- {call: PATCH identity /projects/<project>, json: {project: {tags: [x]}}, drift: {project: [tags]}}
- {call: PATCH identity /roles/<role>, json: {role: {name: contract-x}}, drift: {role: [name]}}
- {call: PATCH identity /groups/<group>, json: {group: {description: x}}, drift: {group: [description]}}
- {call: DELETE identity /groups/<group>/users/<user>, drift: {user: [groups]}}
- {call: DELETE identity /projects/<child>/users/<user>/roles/<role>, drift: {of_user: [roles]}}
- {call: DELETE identity /projects/<project>/groups/<group>/roles/<role>, drift: {of_group: [roles]}}
- {call: PATCH identity /regions/<zone>, json: {region: {parent_region_id: null}}, drift: {zone: [parent_region]}}
- {call: PATCH identity /services/<service>, json: {service: {description: x}}, drift: {service: [description]}}
- {call: PATCH identity /endpoints/<endpoint>, json: {endpoint: {interface: admin}}, drift: {endpoint: [interface]}}
updates:
- set:
    domain: {description: null}
    key: {user: {get_resource: user}}
    project: {name: contract-renamed, tags: null}
    role: {name: contract-renamed}
    group: {roles: [{role: member, domain: {get_resource: domain}}]}
    user: {email: null, password: second-password, enabled: false, default_project: null, groups: null}
    of_user: {roles: [{role: member, project: {get_resource: project}}]}
    of_group: {roles: []}
    region: {description: South}
    service: {name: contract-renamed}
    endpoint: {url: "http://127.0.0.1:9/v2", region: {get_resource: region}}
  expect:
    domain: {show: {description: ""}}
    key: {show: {user_id: <user>}}
    project: {name: contract-renamed, show: {tags: []}}
    user: {enabled: false, default_project_id: null}
    region: {show: {description: South}}
    endpoint: {show: {url: "http://127.0.0.1:9/v2", region_id: <region>}}
