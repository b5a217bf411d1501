"""Alembic's entry point. It runs in the caller's transaction, so a failed upgrade changes nothing."""

from alembic import context

context.configure(**context.config.attributes, transactional_ddl=True)
context.run_migrations()
