heat_template_version: wallaby

description: One nginx server, with a floating IP and a volume for its content.

parameters:
  name: {type: string}
  image: {type: string}
  flavor: {type: string}
  network: {type: string}
  subnet: {type: string}
  firewall: {type: string}
  public_network: {type: string}
  volume_size: {type: number}

resources:
  port:
    type: OS::Neutron::Port
    properties:
      network: {get_param: network}
      fixed_ips:
        - subnet: {get_param: subnet}
      security_groups:
        - {get_param: firewall}

  content:
    type: OS::Cinder::Volume
    properties:
      size: {get_param: volume_size}

  setup:
    type: OS::Heat::CloudConfig
    properties:
      cloud_config:
        hostname: {get_param: name}
        fs_setup:
          - {device: /dev/vdb, filesystem: ext4, label: content}
        mounts:
          - [LABEL=content, /var/www]
        packages: [nginx]
        write_files:
          - path: /var/www/html/index.html
            defer: true
            content:
              str_replace:
                template: "<h1>Served by $name</h1>\n"
                params:
                  $name: {get_param: name}

  server:
    type: OS::Nova::Server
    properties:
      name: {get_param: name}
      image: {get_param: image}
      flavor: {get_param: flavor}
      networks:
        - port: {get_resource: port}
      block_device_mapping_v2:
        - {volume_id: {get_resource: content}, device_name: vdb, boot_index: -1}
      user_data_format: RAW
      user_data: {get_resource: setup}

  floating_ip:
    type: OS::Neutron::FloatingIP
    properties:
      floating_network: {get_param: public_network}
      port_id: {get_resource: port}

outputs:
  url:
    value:
      make_url:
        scheme: http
        host: {get_attr: [floating_ip, floating_ip_address]}
  private_address:
    value: {get_attr: [port, fixed_ips, 0, ip_address]}
