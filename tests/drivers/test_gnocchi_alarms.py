"""Aodh rewrites an alarm's query, and refuses one that is no JSON."""

from tests.support.compute import failure, template


def alarm(query):
    rule = {"metric": "cpu", "resource_type": "instance", "aggregation_method": "mean"}
    kind = "OS::Aodh::GnocchiAggregationByResourcesAlarm"
    return template(alarm=(kind, rule | {"threshold": 1, "query": query}))


def test_an_alarm_outlasts_a_query_that_was_refused(world):
    world.deploy(alarm('{"=": {"server_group": "web"}}'))
    before = world.ids()
    assert "rule/query" in failure(world.up(alarm("server_group = db")))
    world.deploy(alarm('{"=": {"server_group": "db"}}'), repairs=True)
    assert world.ids() == before
