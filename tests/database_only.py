"""`pytest -p tests.database_only` leaves out the tests that would run alike on any database."""

DATABASE_FIXTURES = {"db", "transactional_db", "lab", "new_lab", "job_lab", "django_db_setup"}


def pytest_collection_modifyitems(config, items):
    def uses_database(item):
        return item.get_closest_marker("django_db") or DATABASE_FIXTURES.intersection(item.fixturenames)

    config.hook.pytest_deselected(items=[item for item in items if not uses_database(item)])
    items[:] = filter(uses_database, items)
