about: A user with a policy and a key. They are only in the store, and so cannot drift.
parity: false  # Heat makes a Keystone user and a credential for them
resources:
  machine: {type: OS::Heat::DeployedServer}
  policy: {type: OS::Heat::AccessPolicy, properties: {AllowedResources: [machine]}}
  user: {type: AWS::IAM::User, properties: {Policies: [{get_resource: policy}]}}
  key: {type: AWS::IAM::AccessKey, properties: {UserName: {get_resource: user}}}
expect:
  key: {UserName: <user>}
updates:
- set:
    policy: {AllowedResources: []}
  replaced: [policy, user, key]
  expect:
    key: {UserName: <user>}
