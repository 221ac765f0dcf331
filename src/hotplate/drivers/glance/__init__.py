"""The `OS::Glance::` types."""

from hotplate.drivers.glance.image import WebImage

DRIVERS = {"OS::Glance::WebImage": WebImage()}
