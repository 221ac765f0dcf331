"""What a stack remembers of the stage that it was deployed in. It is stored in the clear."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import field

from hotplate.state.forms import Form


class Link(Form):
    """A parameter whose value is an output of another stack."""

    parameter: str = field(name="parameter")
    stack: str = field(name="stack")  # its name in the state
    output: str = field(name="output")
    # Once the file no longer has the link, the last revision that was made with it.
    last_revision: int | None = field(name="last_revision", default=None)


class Membership(Form):
    """A stack's place in a project."""

    project: str = field(name="project")  # the id of the first of its stacks in this stage
    folder: str = field(name="folder")  # of the project's file
    stage: str = field(name="stage")
    key: str = field(name="key")  # its name in that file
    links: Sequence[Link] = field(name="links", default=())

    @property
    def inputs(self) -> dict[str, Link]:
        """The links that the file had when the stack was last deployed, by parameter."""
        return {link.parameter: link for link in self.links if link.last_revision is None}

    def links_at(self, revision: int, good_revision: int | None) -> list[Link]:
        """The links that hold. One that was dropped holds until an update without it completes."""
        oldest = min(revision, good_revision or 0)
        return [
            link
            for link in self.links
            if link.last_revision is None or link.last_revision >= oldest
        ]
