"""The contract of OS::Glance::WebImage, apart from the download itself.

Glance refuses to download from the machine that it runs on, and tests reach no other. So on the
lab the wire uploads a few bytes where the driver asks for an import.
"""

from dataclasses import replace

import yaml

from tests.contract.test_cases import live_through

CASE = yaml.safe_load("""
resources:
  image:
    type: OS::Glance::WebImage
    properties:
      name: contract-image
      location: http://images.invalid/disk.img
      disk_format: raw
      container_format: bare
      min_ram: 64
      architecture: x86_64
      os_distro: debian
      tags: [a]
      visibility: shared
      members: ["0123456789abcdef0123456789abcdef"]
      extra_properties: {hw_disk_bus: scsi, a/b: 1}
      protected: false
expect:
  image: {show: {status: active, min_ram: 64, tags: [a], os_distro: debian, a/b: "1"}}
tamper:
- {call: POST image /images/<image>/actions/deactivate, drift: {}}
- {call: POST image /images/<image>/members, json: {member: x}, drift: {}}
- call: PATCH image /images/<image>
  headers: {Content-Type: application/openstack-images-v2.1-json-patch}
  json: [{op: remove, path: /os_distro}, {op: add, path: /hw_disk_bus, value: ide}]
  drift: {image: [active, extra_properties, members, os_distro]}
updates:
- set:
    image: {active: false, tags: [b], architecture: null, extra_properties: {c: d}, members: null}
  expect:
    image: {show: {status: deactivated, tags: [b], c: d}}
- set:
    image: {active: true, visibility: private, min_ram: 128}
  replaced: [image]
  expect:
    image: {show: {status: active, visibility: private, min_ram: 128}}
""")


class Uploading:
    def __init__(self, inner):
        self._inner = inner

    def __getattr__(self, name):
        return getattr(self._inner, name)

    async def send(self, request):
        if request.path.endswith("/import") and self.identity.kind != "sandbox":
            request = replace(
                request,
                method="PUT",
                path=request.path.replace("/import", "/file"),
                json=None,
                data=bytes(1024),
                headers={"Content-Type": "application/octet-stream"},
            )
        return await self._inner.send(request)


def test_a_web_image(cloud, tmp_path):
    live_through(CASE, Uploading(cloud), "crash", tmp_path)
