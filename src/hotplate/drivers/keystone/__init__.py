"""The `OS::Keystone::` types."""

from hotplate.drivers.keystone import objects, roles

DRIVERS = {
    "OS::Keystone::Domain": objects.Domain(),
    "OS::Keystone::Endpoint": objects.Endpoint(),
    "OS::Keystone::Group": objects.Group(),
    "OS::Keystone::GroupRoleAssignment": roles.GroupRoleAssignment(),
    "OS::Keystone::Project": objects.Project(),
    "OS::Keystone::Region": objects.Region(),
    "OS::Keystone::Role": objects.Role(),
    "OS::Keystone::Service": objects.Service(),
    "OS::Keystone::User": objects.User(),
    "OS::Keystone::UserRoleAssignment": roles.UserRoleAssignment(),
}
