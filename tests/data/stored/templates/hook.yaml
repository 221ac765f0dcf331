resource_registry:
  resources:
    extra: {hooks: pre-create}
