"""Run by Alembic, inside the transaction that `opening.migrate` hands it."""

from alembic import context

from hotplate.store.tables import metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    render_as_batch=True,
)
context.run_migrations()
