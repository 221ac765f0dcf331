heat_template_version: wallaby

description: plain.yaml, with its volume and its secret in a nested stack.

resources:
  db: {type: lib/disk.yaml}
  last: {type: OS::Heat::TestResource, depends_on: db, properties: {fail: false}}

outputs:
  secret: {value: {get_attr: [db, secret]}}
