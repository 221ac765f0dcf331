heat_template_version: wallaby

description: A group of application servers and a volume. docs/tutorial.md starts from it.

parameters:
  release:
    type: string
    default: "1.4"

resources:
  data:
    type: OS::Cinder::Volume
    properties:
      size: 10

  app:
    type: OS::Heat::ResourceGroup
    properties:
      count: 3
      resource_def:
        type: OS::Nova::Server
        properties:
          name: app-%index%
          image: cirros
          flavor: m1.small
          networks: [{network: private}]
          user_data_format: RAW
          user_data:
            str_replace:
              template: |
                #!/bin/sh
                install-app RELEASE
              params: {RELEASE: {get_param: release}}

outputs:
  servers:
    value: {get_attr: [app, name]}
