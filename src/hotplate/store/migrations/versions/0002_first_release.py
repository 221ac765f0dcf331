"""The format of the first release. No database is older, so there is nothing to do."""

revision = "0002"
down_revision = None
