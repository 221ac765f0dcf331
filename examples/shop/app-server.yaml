heat_template_version: wallaby

description: One of the shop's servers.

parameters:
  network: {type: string}
  subnet: {type: string}
  db_password: {type: string, hidden: true}
  image: {type: string}
  flavor: {type: string}

resources:
  port:
    type: OS::Neutron::Port
    properties:
      network: {get_param: network}
      fixed_ips:
        - subnet: {get_param: subnet}

  setup:
    type: OS::Heat::CloudConfig
    properties:
      cloud_config:
        write_files:
          - path: /etc/shop/db-password
            permissions: "0600"
            content: {get_param: db_password}

  server:
    type: OS::Nova::Server
    properties:
      image: {get_param: image}
      flavor: {get_param: flavor}
      networks:
        - port: {get_resource: port}
      user_data_format: RAW
      user_data: {get_resource: setup}

outputs:
  address:
    value: {get_attr: [port, fixed_ips, 0, ip_address]}
