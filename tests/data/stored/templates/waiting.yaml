heat_template_version: wallaby

resources:
  data:
    type: OS::Cinder::Volume
    properties: {size: 1}
  handle: {type: OS::Heat::WaitConditionHandle}
  ready:
    type: OS::Heat::WaitCondition
    depends_on: data
    properties: {handle: {get_resource: handle}, count: 2, timeout: 60}

outputs:
  signals: {value: {get_attr: [ready, data]}}
