about: A load balancer with every kind of part, whose changes have to take turns.
extras: true
before:
  Stein: {resources.member.properties.tags: null, expect.member.show.tags: null}
  Train: {resources.listener.properties.allowed_cidrs: null}
resources:
  net: {type: OS::Neutron::Net}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, cidr: 192.0.2.0/24}
  balancer:
    type: OS::Octavia::LoadBalancer
    properties:
      name: contract-balancer
      description: Shares the load
      provider: amphora
      vip_subnet: {get_resource: subnet}
      vip_address: 192.0.2.80
  listener:
    type: OS::Octavia::Listener
    properties:
      name: contract-listener
      loadbalancer: {get_resource: balancer}
      protocol: HTTP
      protocol_port: 80
      connection_limit: 100
      allowed_cidrs: [203.0.113.0/24]
  pool:
    type: OS::Octavia::Pool
    properties:
      listener: {get_resource: listener}
      protocol: HTTP
      lb_algorithm: ROUND_ROBIN
      session_persistence: {type: APP_COOKIE, cookie_name: session}
  member:
    type: OS::Octavia::PoolMember
    depends_on: monitor  # its operating_status tells which of them came first
    properties:
      pool: {get_resource: pool}
      subnet: {get_resource: subnet}
      address: 192.0.2.10
      protocol_port: 8080
      monitor_port: 8081
      tags: [a]
  monitor:
    type: OS::Octavia::HealthMonitor
    properties:
      pool: {get_resource: pool}
      type: HTTP
      delay: 5
      timeout: 3
      max_retries: 2
      url_path: /health
  policy:
    type: OS::Octavia::L7Policy
    properties:
      listener: {get_resource: listener}
      action: REDIRECT_TO_URL
      redirect_url: https://example.test/
      position: 1
  rule:
    type: OS::Octavia::L7Rule
    properties:
      l7policy: {get_resource: policy}
      type: HEADER
      key: X-Old
      compare_type: EQUAL_TO
      value: "yes"
expect:
  balancer:
    vip_address: 192.0.2.80
    vip_subnet_id: <subnet>
    show: {description: Shares the load, provisioning_status: ACTIVE, pools: [{id: <pool>}]}
  listener: {loadbalancers: [{id: <balancer>}], show: {default_pool_id: <pool>}}
  pool: {listeners: [{id: <listener>}], show: {healthmonitor_id: <monitor>, members: [{id: <member>}]}}
  member: {show: {monitor_port: 8081, weight: 1, tags: [a]}}
  monitor: {pools: [{id: <pool>}], show: {url_path: /health, http_method: GET}}
  policy: {show: {redirect_url: "https://example.test/", rules: [{id: <rule>}]}}
  rule: {show: {key: X-Old}}
tamper:
- {call: PUT load-balancer /lbaas/loadbalancers/<balancer>, json: {loadbalancer: {name: x}}, drift: {balancer: [name]}}
- {call: PUT load-balancer /lbaas/listeners/<listener>, json: {listener: {connection_limit: 5}}, drift: {listener: [connection_limit]}}
- {call: PUT load-balancer /lbaas/pools/<pool>, json: {pool: {lb_algorithm: SOURCE_IP}}, drift: {pool: [lb_algorithm]}}
- {call: DELETE load-balancer /lbaas/pools/<pool>/members/<member>, drift: {member: missing}}
- {call: PUT load-balancer /lbaas/healthmonitors/<monitor>, json: {healthmonitor: {delay: 9}}, drift: {monitor: [delay]}}
- {call: PUT load-balancer /lbaas/l7policies/<policy>, json: {l7policy: {admin_state_up: false}}, drift: {policy: [admin_state_up]}}
- {call: PUT load-balancer /lbaas/l7policies/<policy>/rules/<rule>, json: {rule: {value: x}}, drift: {rule: [value]}}
updates:
- set:
    balancer: {description: Shares it evenly}
    listener: {connection_limit: 200}
    pool: {lb_algorithm: LEAST_CONNECTIONS}
    member: {weight: 5}
    monitor: {max_retries: 3}
    policy: {action: REJECT, redirect_url: null}
    rule: {invert: true}
  expect:
    balancer: {show: {description: Shares it evenly}}
    listener: {show: {connection_limit: 200}}
    pool: {show: {lb_algorithm: LEAST_CONNECTIONS}}
    member: {show: {weight: 5}}
    monitor: {show: {max_retries: 3}}
    policy: {show: {action: REJECT, redirect_url: null}}
    rule: {show: {invert: true}}
