heat_template_version: 2021-04-16
resources:
  secret: {type: OS::Heat::RandomString}
outputs:
  name: {value: {get_param: OS::stack_name}}
