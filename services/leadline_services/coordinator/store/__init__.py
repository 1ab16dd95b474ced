"""The durable store: SQL through SQLAlchemy, with its format kept by Alembic."""
