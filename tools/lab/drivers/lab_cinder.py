"""A volume back end that stores nothing and succeeds at once."""

from cinder.volume import driver


class Driver(driver.VolumeDriver):
    VERSION = "1"

    def _nothing(self, *args, **kwargs):
        pass

    check_for_setup_error = ensure_export = create_export = remove_export = _nothing
    create_volume = create_cloned_volume = extend_volume = delete_volume = _nothing
    create_snapshot = create_volume_from_snapshot = delete_snapshot = _nothing
    terminate_connection = _nothing

    def clone_image(self, *args, **kwargs):
        return None, True

    def initialize_connection(self, volume, connector, **kwargs):
        return {"driver_volume_type": "fake", "data": {}}

    def get_volume_stats(self, refresh=False):
        return {
            "volume_backend_name": "lab",
            "vendor_name": "lab",
            "driver_version": self.VERSION,
            "storage_protocol": "fake",
            "total_capacity_gb": 10**9,
            "free_capacity_gb": 10**9,
            "reserved_percentage": 0,
            "multiattach": True,
        }
