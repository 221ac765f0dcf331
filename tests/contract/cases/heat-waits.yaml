about: Each kind of wait with its handle. Only a handle in Swift has an object in the cloud.
extras: true
parity: false  # nothing would end Heat's waits
waits: true
resources:
  handle: {type: OS::Heat::WaitConditionHandle}
  wait:
    type: OS::Heat::WaitCondition
    properties: {handle: {get_resource: handle}, timeout: 120}
  cfn_handle: {type: AWS::CloudFormation::WaitConditionHandle}
  cfn_wait:
    type: AWS::CloudFormation::WaitCondition
    properties: {Handle: {get_resource: cfn_handle}, Timeout: 120}
  fresh_handle: {type: OS::Heat::UpdateWaitConditionHandle}
  fresh_wait:
    type: AWS::CloudFormation::WaitCondition
    properties: {Handle: {get_resource: fresh_handle}, Timeout: 120}
  swift_handle: {type: OS::Heat::SwiftSignalHandle}
  swift_wait:
    type: OS::Heat::SwiftSignal
    properties: {handle: {get_resource: swift_handle}, timeout: 120}
expect:
  wait: {data: &one '{"1": null}'}
  cfn_wait: {Data: *one}
  fresh_wait: {Data: *one}
  swift_wait: {data: *one}
updates:
- set:
    wait: {count: 2}
    cfn_wait: {Count: 2}
    swift_wait: {count: 2}
  replaced: [fresh_handle, fresh_wait, swift_wait]
  expect:
    wait: {data: &two '{"1": null, "2": null}'}
    cfn_wait: {Data: *two}
    fresh_wait: {Data: *one}
    swift_wait: {data: *two}
- set:
    handle: {signal_transport: TEMP_URL_SIGNAL}
  replaced: [fresh_handle, fresh_wait, handle, wait]
  expect:
    handle: {token: null}
    wait: {data: *two}
