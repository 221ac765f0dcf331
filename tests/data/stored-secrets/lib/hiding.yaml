heat_template_version: wallaby

parameters:
  token: {type: string, hidden: true}

resources:
  held: {type: OS::Heat::Value, properties: {value: {get_param: token}}}
