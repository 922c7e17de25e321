"""Run by Alembic, on the connection that `Database` hands it."""

from alembic import context

from cosift.gateway.store.tables import Base

context.configure(context.config.attributes["connection"], target_metadata=Base.metadata, render_as_batch=True)
with context.begin_transaction():
    context.run_migrations()
