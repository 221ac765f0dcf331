"""Saved plans in a `World`, each by way of its file."""

import uuid

from hotplate.app import CloudChoice, Workspace
from hotplate.app.review import Review
from hotplate.app.saved_plans.applying import Manner, prepare_saved
from hotplate.app.saved_plans.records import read_plan, write_plan
from hotplate.app.saved_plans.saving import saved_plan, saved_stack


def workspace_of(world):
    """One that uses the world's own store and cloud, so that its faults strike there too."""
    workspace = Workspace(world.home)
    vars(workspace).update(store=world.store, engine=world.engine, sandbox=world.transport)
    return workspace


def save(world, prepared):
    """The file of the plan that `world.prepare` has just made."""
    workspace, file = workspace_of(world), world.home / f"{uuid.uuid4().hex}.plan"
    part = saved_stack(world.engine, "demo", world.last_request, prepared, Review())
    write_plan(workspace, file, saved_plan(workspace, [part]))
    return file


def prepare(world, file, allow_data_loss=("*",), **manner):
    workspace = workspace_of(world)
    saved, manner = read_plan(workspace, file), Manner(allow_data_loss, **manner)
    return prepare_saved(workspace, saved, CloudChoice(), manner)[0]


def apply(world, file, *args, **manner):
    return world.engine.apply(prepare(world, file, *args, **manner), world.transport)
