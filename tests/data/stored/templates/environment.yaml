resource_registry:
  Stored::Disk: lib/disk.yaml
parameters:
  label: première
parameter_defaults:
  gigabytes: 2
