"""Nova's fake hypervisor, made tolerant of what orchestration does to servers."""

from nova import context, objects
from nova.compute import power_state
from nova.virt import fake


class Driver(fake.FakeDriverWithoutFakeNodes):
    def init_host(self, host):
        # Guests exist only in memory: bring them back after `lab down; lab up`.
        super().init_host(host)
        for server in objects.InstanceList.get_by_host(context.get_admin_context(), host):
            self.instances[server.uuid] = fake.FakeInstance(
                server.name, server.power_state or power_state.RUNNING, server.uuid
            )

    # The stock driver refuses a port that has ever been on a since-deleted server.
    def attach_interface(self, context, instance, image_meta, vif):
        pass

    def detach_interface(self, context, instance, vif):
        pass

    def get_host_ip_addr(self):
        return "127.0.0.1"
