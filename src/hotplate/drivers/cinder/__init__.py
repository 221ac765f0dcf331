"""The `OS::Cinder::` types."""

from hotplate.cloud.transport import Collection
from hotplate.drivers.cinder.attachment import VolumeAttachment
from hotplate.drivers.cinder.qos import QoSAssociation, QoSSpecs
from hotplate.drivers.cinder.volume import Volume
from hotplate.drivers.cinder.volume_type import EncryptedVolumeType, VolumeType
from hotplate.drivers.project_quota import ProjectQuota


class Quota(ProjectQuota):
    collection = Collection("block-storage", "/os-quota-sets", "quota_set", None)


DRIVERS = {
    "OS::Cinder::EncryptedVolumeType": EncryptedVolumeType(),
    "OS::Cinder::QoSAssociation": QoSAssociation(),
    "OS::Cinder::QoSSpecs": QoSSpecs(),
    "OS::Cinder::Quota": Quota(),
    "OS::Cinder::Volume": Volume(),
    "OS::Cinder::VolumeAttachment": VolumeAttachment(),
    "OS::Cinder::VolumeType": VolumeType(),
}
