"""The `OS::Cinder::` types."""

from hotplate.drivers.cinder.attachment import VolumeAttachment
from hotplate.drivers.cinder.volume import Volume

DRIVERS = {
    "OS::Cinder::Volume": Volume(),
    "OS::Cinder::VolumeAttachment": VolumeAttachment(),
}
