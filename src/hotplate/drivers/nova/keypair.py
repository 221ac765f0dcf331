"""OS::Nova::KeyPair. Its name is its id, so whose it is must be decided before it is made."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping, Set
from datetime import UTC, datetime, timedelta
from hashlib import sha256

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from hotplate.cloud.transport import Json, NotFound
from hotplate.drivers.base import Driver, HeatRecord, Loss, Observation, Resource, ResourceError
from hotplate.drivers.lookup import KINDS, resolve
from hotplate.drivers.requirements import KEY_NAMES
from hotplate.drivers.rest import claims_of
from hotplate.language.values import Properties, Value

KEYPAIRS = KINDS["nova.keypair"].collection


class KeyPair(Driver, type="OS::Nova::KeyPair"):
    holds_data = True
    secret_attributes = frozenset({"private_key"})
    generated = ("private_key",)

    def loss(self, properties: Properties) -> Loss | None:
        return None if properties.get("public_key") else Loss.LOCAL

    def predict(self, properties: Properties) -> Mapping[str, Value]:
        if isinstance(key := properties.get("public_key"), str) and key:
            return {"public_key": key, "private_key": ""}
        return {} if properties.get("save_private_key") else {"private_key": ""}

    def predict_reference(self, properties: Properties) -> Value:
        return properties["name"]

    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        return claims_of(("key pair", properties.get("user", ""), properties["name"]))

    async def prepare(self, resource: Resource) -> None:
        await _find_user(resource)
        properties = resource.properties
        if properties.get("public_key"):
            resource.private["public_key"] = properties["public_key"]
        elif "public_key" not in resource.private:
            # Made here and not by Nova, whose only copy would go with a lost reply.
            public, private = await asyncio.to_thread(_generate, properties.get("type") == "x509")
            resource.private["public_key"] = public
            if properties.get("save_private_key"):
                resource.private["private_key"] = private

    async def adopt(self, resource: Resource) -> None:
        await _find_user(resource)
        if found := await _fetch(resource, str(resource.id)):
            resource.private["public_key"] = found["public_key"]
            _note_as_ours(resource, found["name"], found["public_key"], found.get("user_id"))

    async def inherit(self, resource: Resource, heat_record: HeatRecord) -> None:
        await self.adopt(resource)
        if key := heat_record.data.get("private_key"):
            resource.private["private_key"] = key

    async def find(self, resource: Resource) -> str | None:
        sent = resource.driver_data.get("sent", {})
        found = sent and await _fetch(resource, sent["name"])
        return found["name"] if found and _is_ours(resource, found) else None

    async def create(self, resource: Resource) -> None:
        name, key = resource.properties["name"], resource.private["public_key"]
        if await _fetch(resource, name):
            raise ResourceError(
                f"Key pair {name!r} already exists", "Choose another name, or delete that key pair."
            )
        resource.driver_data.pop("released", None)
        user_id = resource.driver_data.get("user_id") or resource.host.cloud.transport.user_id
        _note_as_ours(resource, name, key, user_id)
        await resource.host.save(resource)
        fields = {"name": name, "public_key": key, "type": resource.properties.get("type") or "ssh"}
        await resource.host.cloud.post(
            "compute",
            KEYPAIRS.path,
            KEYPAIRS.wrap(fields | _owner(resource)),
            microversion=KEYPAIRS.microversion,
            needs=KEY_NAMES if {"@", "."} & set(name) else None,
        )
        resource.attributes = _keys(resource)
        resource.id = name

    async def delete(self, resource: Resource) -> None:
        if resource.id is None or resource.driver_data.get("released"):
            return
        cloud, found = resource.host.cloud, await _fetch(resource, resource.id)
        if found and _is_ours(resource, found):
            await cloud.delete(
                "compute",
                KEYPAIRS.path_to(resource.id),
                params=_owner(resource),
                microversion=KEYPAIRS.microversion,
            )
        elif owner := _other_owner(resource):
            resource.host.note(resource, f"It stays in the cloud: only user {owner} can delete it")
        elif found:
            resource.host.note(resource, "Another key pair has its name now, and is left alone")

    async def observe(self, resource: Resource) -> Observation | None:
        if _other_owner(resource) and not resource.driver_data.get("released"):
            return Observation()  # Nova shows a key pair to its owner alone
        found = await _fetch(resource, str(resource.id))
        if found is None:
            return None
        # None is stored for an external key pair.
        ours: Value = resource.private.get("public_key", found["public_key"])
        same = _digest(found["public_key"]) == _digest(ours)
        return Observation(same, {} if same else {"public_key": found["public_key"]})

    async def read(self, resource: Resource, names: Set[str]) -> Mapping[str, Value]:
        show = await _fetch(resource, str(resource.id)) if "show" in names else None
        return _keys(resource) | {"show": show}

    async def release(self, resource: Resource, claims: Set[tuple[Value, ...]]) -> bool:
        """Take the pair out of Nova, which holds only the public key, so it can come back whole."""
        await self.delete(resource)
        resource.driver_data["released"] = True
        await resource.host.save(resource)
        return True

    async def reclaim(self, resource: Resource) -> None:
        if resource.driver_data.get("released") or not await _fetch(resource, str(resource.id)):
            await self.create(resource)


def _note_as_ours(resource: Resource, name: str, public_key: str, user_id: str | None) -> None:
    resource.driver_data["sent"] = {"name": name, "key": _digest(public_key), "user": user_id}


def _is_ours(resource: Resource, found: Json) -> bool:
    """Each user has names of their own, and a team may share one public key."""
    sent = resource.driver_data.get("sent", {})
    key = sent.get("key") or _digest(resource.private.get("public_key", ""))
    return key == _digest(found["public_key"]) and not _other_owner(resource)


def _other_owner(resource: Resource) -> str | None:
    """The user whose key pair it is, if that is not the one whose key pairs are being looked at."""
    owner: str | None = resource.driver_data.get("sent", {}).get("user")
    viewed = resource.driver_data.get("user_id") or resource.host.cloud.transport.user_id
    return owner if owner != viewed else None


async def _find_user(resource: Resource) -> None:
    if user := resource.properties.get("user"):
        resource.driver_data["user_id"] = await resolve(resource.host.cloud, "keystone.user", user)


def _owner(resource: Resource) -> dict[str, str]:
    return {"user_id": resource.driver_data["user_id"]} if "user_id" in resource.driver_data else {}


async def _fetch(resource: Resource, name: str) -> Json | None:
    if not _owner(resource):
        return await resource.host.cloud.fetch(KEYPAIRS, name)
    try:
        body = await resource.host.cloud.get(
            "compute",
            KEYPAIRS.path_to(name),
            params=_owner(resource),
            microversion=KEYPAIRS.microversion,
        )
    except NotFound:
        return None
    return KEYPAIRS.unwrap(body)


def _keys(resource: Resource) -> dict[str, Value]:
    return {name: resource.private.get(name, "") for name in ("public_key", "private_key")}


def _digest(public_key: str) -> str:
    return sha256(public_key.strip().encode()).hexdigest()


def _generate(certificate: bool) -> tuple[str, str]:
    """A public and a private key. RSA, as Nova made them, which every image accepts."""
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    private = key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )
    if certificate:
        public = _self_signed(key).public_bytes(serialization.Encoding.PEM)
    else:
        openssh = serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH
        public = key.public_key().public_bytes(*openssh)
    return public.decode(), private.decode()


def _self_signed(key: rsa.RSAPrivateKey) -> x509.Certificate:
    name, now = x509.Name.from_rfc4514_string("CN=hotplate"), datetime.now(UTC)
    for_login = x509.ExtendedKeyUsage([x509.oid.ExtendedKeyUsageOID.CLIENT_AUTH])
    builder = x509.CertificateBuilder(
        name, name, key.public_key(), x509.random_serial_number(), now, now + timedelta(days=3650)
    )
    return builder.add_extension(for_login, critical=False).sign(key, hashes.SHA256())
