# A change to a nested template or an environment can break any stack, so the whole folder is checked.
- id: hotplate-check
  name: hotplate check
  description: Find mistakes in OpenStack Heat templates.
  language: python
  entry: hotplate check
  args: [.]
  pass_filenames: false
  files: \.(ya?ml|template|hot|json|env)$|hotplate\.toml$
