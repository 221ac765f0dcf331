"""Check, plan and deploy OpenStack Heat templates."""
