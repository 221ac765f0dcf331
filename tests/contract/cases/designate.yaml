about: A zone with record sets, one of them named relative to it.
extras: true
parity:
  ignore: ["*.serial"]  # it follows the clock
resources:
  zone:
    type: OS::Designate::Zone
    properties: {name: contract.test., email: dns@example.test, ttl: 600, description: Ours}
  web:
    type: OS::Designate::RecordSet
    properties:
      zone: {get_resource: zone}
      name: www.contract.test.
      type: A
      records: [192.0.2.1, 192.0.2.2]
      ttl: 60
      description: The site
  alias:
    type: OS::Designate::RecordSet
    properties: {zone: {get_resource: zone}, name: old, type: CNAME, records: [www.contract.test.]}
expect:
  zone: {show: {name: contract.test., ttl: 600, description: Ours, status: ACTIVE}}
  web: {show: {records: [192.0.2.1, 192.0.2.2], ttl: 60, zone_id: <zone>}}
  alias: {show: {name: old.contract.test.}}
tamper:
- {call: PATCH dns /zones/<zone>, json: {ttl: 900}, drift: {zone: [ttl]}}
- {call: PUT dns /zones/<zone>/recordsets/<web>, json: {records: [192.0.2.9]}, drift: {web: [records]}}
updates:
- set:
    zone: {email: hostmaster@example.test}
    web: {records: [192.0.2.3], ttl: 120}
    alias: {name: older}
  replaced: [alias]
  expect:
    zone: {show: {email: hostmaster@example.test}}
    web: {show: {records: [192.0.2.3], ttl: 120}}
    alias: {show: {name: older.contract.test.}}
