"""A stack's servers as an Ansible inventory, and playbook runs on it."""
