"""OS::Heat::SoftwareDeployment and StructuredDeployment: a config, run on a server."""

from __future__ import annotations

import uuid
from collections.abc import Iterator, Mapping, Set

from hotplate.drivers.base import Awaited, HeatRecord, Resource, ResourceError
from hotplate.drivers.compute import SERVERS
from hotplate.drivers.consoles import quotable
from hotplate.drivers.guests import SignalError
from hotplate.drivers.heat import agents, temp_urls
from hotplate.drivers.heat.configs import config_with_id
from hotplate.drivers.heat.signalled import Signalled, await_signals, shown_url
from hotplate.language.values import Properties, Value

IN_PROGRESS, COMPLETE, FAILED = "IN_PROGRESS", "COMPLETE", "FAILED"

_RUNS_ON_DELETE = "runs_on_delete"  # in the driver data, which need no key. Absent if not known.
_STANDARD_OUTPUTS = ("deploy_stdout", "deploy_stderr", "deploy_status_code")


class Deployment(Signalled, type="OS::Heat::SoftwareDeployment"):
    """Runs a config on a server, and waits for the signal that says how it went.

    Its private data: `record` is the deployment as the API shows it, `outputs` are the ones
    that the config declares, and `run` is what the server was last asked to do, until that has
    been seen through.
    """

    signalled_during = frozenset({"DELETE", "SUSPEND"})
    is_served = True
    waits_for_guest = True

    def pinned(self, private: Mapping[str, Value], new: Properties) -> Mapping[str, Value]:
        values, fixed = new.get("input_values") or {}, private.get("fixed_inputs")
        if not fixed:
            return {}
        was = {name: value for name, (value, _) in fixed.items()}
        if isinstance(values, dict):
            values = {name: values.get(name, default) for name, (_, default) in fixed.items()}
        return {"input_values": (was, values)}

    async def create(self, resource: Resource) -> None:
        resource.driver_data["idless"] = True  # until it first runs
        resource.id = resource.idempotency_key

    async def complete(self, resource: Resource) -> None:
        await self._run(resource, "CREATE", _source(resource))

    async def inherit(self, resource: Resource, heat_record: HeatRecord) -> None:
        await super().inherit(resource, heat_record)
        if config := heat_record.details.get("derived"):
            # Its config keeps its id, by which an agent knows not to run it again.
            _begin(resource, config, heat_record.details["record"]["action"])
            record = resource.private["record"]
            record |= {name: heat_record.details["record"].get(name) for name in record}
            resource.host.guests.publish(resource, record, config)
        elif isinstance(record := heat_record.data.get("record"), dict):
            resource.private["record"] = record | {"id": resource.id}

    async def update(self, resource: Resource, previous: Properties, changed: Set[str]) -> None:
        await self._run(resource, "UPDATE", _source(resource))

    async def suspend(self, resource: Resource) -> None:
        await self._run(resource, "SUSPEND", _source(resource))

    async def resume(self, resource: Resource) -> None:
        await self._run(resource, "RESUME", _source(resource))

    def delete_needs_key(self, resource: Resource) -> bool:
        return bool(resource.driver_data.get(_RUNS_ON_DELETE, True))

    async def delete(self, resource: Resource) -> None:
        source = config_with_id(resource.host, resource.properties.get("config")) or {}
        if resource.id and _runs_on(resource, source, "DELETE") and await _server_exists(resource):
            await self._run(resource, "DELETE", source)
        if record := resource.private.get("record"):
            await agents.push(resource.host.peer(record["server_id"]), without=record["config_id"])
        await self.close_transport(resource)

    async def _run(self, resource: Resource, action: str, source: Properties) -> None:
        resource.driver_data[_RUNS_ON_DELETE] = _runs_on(resource, source, "DELETE")
        if not _runs_on(resource, source, action):
            return
        private, guests = resource.private, resource.host.guests
        run, config = [action, resource.properties], None
        if private.get("run") != run:  # else it resumes, and the server must not run it twice
            await self.open_transport(resource)
            if place := temp_urls.place_of(resource):
                await temp_urls.Mailbox(resource, place).skip()
            config = derive(resource, source, action)
            _begin(resource, config, action)
            private["run"] = run
        guests.publish(resource, private["record"], config)
        await resource.host.save(resource)
        await agents.push(resource.host.peer(private["record"]["server_id"]))
        await self._await_outcome(resource, action)
        del private["run"]
        guests.changed(resource)
        if private["record"]["status"] == FAILED:
            raise _failure(resource)

    async def _await_outcome(self, resource: Resource, action: str) -> None:
        guests, record = resource.host.guests, resource.private["record"]
        what = f"the result of its {action} run"
        awaited = Awaited(what, shown_url(resource), server_id=record["server_id"])
        try:
            await await_signals(
                resource, resource, awaited, lambda: record["status"] != IN_PROGRESS
            )
        except BaseException:
            # Only the API is told. A result that comes late still counts for the next operation.
            if guests.is_abandoning and record["status"] == IN_PROGRESS:
                ending = {"status": FAILED, "status_reason": "Deployment cancelled."}
                guests.publish(resource, record | ending)
            raise

    def check_signal(self, resource: Resource, details: Value) -> Value:
        if not isinstance(details or {}, dict):
            raise SignalError("a deployment's signal is a JSON object of its outputs")
        return details or {}

    def release_signal(self, resource: Resource, details: Value) -> Value:
        succeeded = {"deploy_stdout": "", "deploy_stderr": "", "deploy_status_code": 0}
        return succeeded | self.check_signal(resource, details)

    async def signal(self, resource: Resource, details: Value) -> str:
        record = resource.private.get("record")
        if record is None or record["status"] != IN_PROGRESS:
            return "ignored, since the deployment is not in progress"
        declared = [each for each in resource.private["outputs"] if each["name"] in details]
        record["output_values"] = {
            **(record["output_values"] or {}),
            **{each["name"]: details[each["name"]] for each in declared},
            **{name: details.get(name) for name in _STANDARD_OUTPUTS},
        }
        faults = {
            each["name"]: details[each["name"]] for each in declared if each.get("error_output")
        }
        outcome = "failed" if faults else "succeeded"
        if (code := details.get("deploy_status_code")) and str(code) != "0":
            exited = f"Deployment exited with non-zero status code: {code}"
            faults, outcome = {"deploy_status_code": exited, **faults}, f"failed ({code})"
        reasons = ", ".join(f"{name} : {fault}" for name, fault in faults.items())
        record["status"] = FAILED if faults else COMPLETE
        record["status_reason"] = reasons or "Outputs received"
        resource.host.guests.publish(resource, record)
        return f"deployment {resource.id} {outcome}"

    async def read(self, resource: Resource, names: Set[str]) -> Mapping[str, Value]:
        record = resource.private.get("record")
        return {**((record or {}).get("output_values") or {}), "show": record}


class StructuredDeployment(Deployment, type="OS::Heat::StructuredDeployment"):
    """A deployment whose inputs are put into its config's data."""


def _source(resource: Resource) -> Properties:
    if not (id := resource.properties.get("config")):
        return {}
    if (source := config_with_id(resource.host, id)) is None:
        raise ResourceError(
            f"Software config with id {id[:80]} not found",
            "Give `config` the `get_resource` of a software config.",
        )
    return source


def _runs_on(resource: Resource, source: Properties, action: str) -> bool:
    """A component names its own actions."""
    if source.get("group") == "component" and isinstance(source["config"], dict):
        return any(action in each["actions"] for each in source["config"].get("configs", ()))
    return action in resource.properties.get("actions", ())


async def _server_exists(resource: Resource) -> bool:
    """As in Heat, a server that Nova does not know is not waited for: a deployed one, too."""
    server = resource.properties["server"]
    return server.strip(".") != "" and await resource.host.cloud.fetch(SERVERS, server) is not None


def _begin(resource: Resource, config: Properties, action: str) -> None:
    private, properties = resource.private, resource.properties
    silent = properties["signal_transport"] == "NO_SIGNAL"
    private["record"] = {
        "id": resource.id,
        "server_id": properties["server"],
        "config_id": config["id"],
        "action": action,
        "status": COMPLETE if silent else IN_PROGRESS,
        "status_reason": "Not waiting for outputs signal" if silent else "Deploy data available",
        "input_values": properties.get("input_values", {}),
        "output_values": private.get("record", {}).get("output_values"),
    }
    resource.driver_data.pop("idless", None)
    private["outputs"] = config["outputs"]
    private["fixed_inputs"] = {
        each["name"]: [each["value"], each.get("default")]
        for each in config["inputs"]
        if each.get("replace_on_change")
    }


def _failure(resource: Resource) -> ResourceError:
    record, host = resource.private["record"], resource.host
    message = f"Deployment to server failed: {quotable(host, record['status_reason'])}"
    if stderr := quotable(host, str(record["output_values"].get("deploy_stderr") or "")):
        message += f"\nIts standard error ends:\n{stderr}"
    return ResourceError(message, "Fix the config or the server, and run the command again.")


def derive(resource: Resource, source: Properties, action: str) -> Properties:
    properties = resource.properties
    inputs = [*_own_inputs(properties, source), *_standard_inputs(resource, action)]
    config = source.get("config") or ""
    if "input_key" in properties:
        values = {each["name"]: each["value"] for each in inputs}
        config = _filled(source.get("config"), values, properties) or {}
    return {
        "id": str(uuid.uuid4()),  # an agent runs each id once
        "name": properties.get("name") or source.get("name") or resource.name,
        "group": source.get("group") or "Heat::Ungrouped",
        "config": config,
        "options": source.get("options"),
        "inputs": inputs,
        "outputs": source.get("outputs") or [],
    }


def _own_inputs(properties: Properties, source: Properties) -> Iterator[Properties]:
    values = dict(properties.get("input_values") or {})
    for declared in source.get("inputs") or ():
        yield {**declared, "value": values.pop(declared["name"], declared.get("default"))}
    for name, value in values.items():
        yield _input(str(name), value)


def _standard_inputs(resource: Resource, action: str) -> Iterator[Properties]:
    properties, private = resource.properties, resource.private
    transport = properties["signal_transport"]
    yield _input("deploy_server_id", properties["server"], "The server that runs this.")
    yield _input("deploy_action", action, "The action for which it runs.")
    yield _input("deploy_stack_id", resource.stack.api_path, "The deployment's stack.")
    yield _input("deploy_resource_name", resource.address.name, "The deployment's name there.")
    yield _input("deploy_signal_transport", transport, "How to report the outputs.")
    if user := private.get("user"):
        for name in ("auth_url", "username", "user_id", "password", "project_id", "region_name"):
            if user[name]:
                yield _input(f"deploy_{name}", user[name], "For the login that reports.")
    elif "signal_url" in private:
        verb = "PUT" if transport == "TEMP_URL_SIGNAL" else "POST"
        yield _input("deploy_signal_id", private["signal_url"], "Where to report the outputs.")
        yield _input("deploy_signal_verb", verb, "The HTTP method of the report.")
    if transport == "ZAQAR_SIGNAL":
        yield _input("deploy_queue_id", resource.name, "The queue that takes the report.")


def _input(name: str, value: Value, description: str = "") -> Properties:
    return {"name": name, "type": "String", "description": description, "value": value}


def _filled(part: Value, values: Properties, properties: Properties) -> Value:
    """A structured config with each `{get_input: NAME}` replaced."""
    if isinstance(part, list):
        return [_filled(item, values, properties) for item in part]
    if not isinstance(part, dict):
        return part
    if len(part) == 1 and isinstance(name := part.get(properties["input_key"]), str):
        if name not in values and properties["input_values_validate"] == "STRICT":
            raise ResourceError(
                f"The Parameter ({name}) was not provided.", "Add it to `input_values`."
            )
        return values.get(name)
    return {key: _filled(item, values, properties) for key, item in part.items()}
