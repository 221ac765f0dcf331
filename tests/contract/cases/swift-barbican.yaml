about: Swift's containers, and Barbican's secrets, containers and orders.
extras: true
parity:
  ignore:
  # Headers that describe the reply, or tell the time.
  - "*.connection"
  - "*.content-type"
  - "*.date"
  - "*.last-modified"
  - "*.x-openstack-request-id"
  - "*.x-timestamp"
  - "*.x-trans-id"
  # Heat's client has no URL until its first call, so whichever of these it reads first is wrong.
  - "*.DomainName"
  - "*.RootURL"
  - "*.WebsiteURL"
  - pair.p*_key  # random
  - rsa.show.Name  # we give it a generated name, to find it by after a crash
resources:
  bucket:
    type: OS::Swift::Container
    properties:
      name: contract bucket
      X-Container-Read: ".r:*"
      X-Container-Write: demo:demo
      X-Container-Meta: {Colour: red}
      X-Account-Meta: {Contract-Owner: web}
      PurgeOnDelete: true
  unnamed: {type: OS::Swift::Container}
  password:
    type: OS::Barbican::Secret
    properties: {name: contract-secret, payload: open sesame, secret_type: passphrase}
  twin:
    type: OS::Barbican::Secret
    properties:
      name: contract-secret
      payload: a2V5
      payload_content_type: application/octet-stream
      payload_content_encoding: base64
      algorithm: aes
      bit_length: 24
      mode: cbc
      expiration: "2099-01-01T00:00:00"
  generic:
    type: OS::Barbican::GenericContainer
    properties: {name: contract-generic, secrets: [{name: word, ref: {get_resource: password}}]}
  rsa:
    type: OS::Barbican::RSAContainer
    properties: {public_key_ref: {get_resource: password}, private_key_ref: {get_resource: twin}}
  certificate:
    type: OS::Barbican::CertificateContainer
    properties:
      name: contract-certificate
      certificate_ref: {get_resource: twin}
      private_key_passphrase_ref: {get_resource: password}
  key:
    type: OS::Barbican::Order
    properties: {type: key, name: contract-key, algorithm: aes, bit_length: 256, mode: cbc}
  pair:
    type: OS::Barbican::Order
    properties: {type: asymmetric, algorithm: rsa, bit_length: 1024}
expect:
  bucket:
    ObjectCount: "0"
    HeadContainer: {x-container-read: ".r:*", x-container-meta-colour: red}
  password: {status: ACTIVE, decrypted_payload: open sesame, show: {Secret type: passphrase}}
  twin: {decrypted_payload: key, show: {Bit length: 24, Expiration: "2099-01-01T00:00:00+00:00"}}
  generic: {container_ref: <generic>, secret_refs: {word: <password>}, consumers: []}
  rsa: {secret_refs: {public_key: <password>, private_key: <twin>}, show: {Type: rsa}}
  certificate: {status: ACTIVE, show: {Certificate: <twin>, PK Passphrase: <password>}}
  key: {status: ACTIVE, order_ref: <key>, show: {Type: Key, Container href: N/A}}
  pair: {status: ACTIVE, show: {Type: Asymmetric, Secret href: N/A}}
tamper:
- call: POST object-store /contract%20bucket
  headers: {X-Container-Meta-X: y, X-Container-Read: ""}
  drift: {bucket: [X-Container-Meta, X-Container-Read]}
- {call: DELETE object-store /<unnamed>, drift: {unnamed: missing}}
updates:
- set:
    bucket: {X-Container-Meta: {Size: large}, X-Container-Write: null, X-Account-Meta: null}
    password: {payload: another}
  replaced: [password, generic, rsa, certificate]
  expect:
    bucket: {show: {x-container-meta-size: large}}
    password: {decrypted_payload: another}
    generic: {secret_refs: {word: <password>}}
