"""The `OS::Heat::` types that need no cloud. Groups and chains are scopes, and have no driver."""
