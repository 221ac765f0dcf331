heat_template_version: wallaby

description: Leaves a volume behind, for another stack to adopt.

resources:
  data:
    type: OS::Cinder::Volume
    deletion_policy: Retain
    properties: {size: 1}
