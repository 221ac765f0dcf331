heat_template_version: wallaby

description: The shop's servers, on a network that another stack makes, and a volume for uploads.

parameters:
  network: {type: string}
  subnet: {type: string}
  db_password: {type: string, hidden: true}
  size: {type: number, default: 1}
  image: {type: string, default: cirros}
  flavor: {type: string}

resources:
  uploads:
    type: OS::Cinder::Volume
    properties:
      size: 1

  web:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: size}
      resource_def:
        type: app-server.yaml
        properties:
          network: {get_param: network}
          subnet: {get_param: subnet}
          db_password: {get_param: db_password}
          image: {get_param: image}
          flavor: {get_param: flavor}

outputs:
  addresses:
    description: Each server's address on the network.
    value: {get_attr: [web, address]}
