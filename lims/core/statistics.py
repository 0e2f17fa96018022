from django.db import connection

from .models import Event

LEAST_EVENTS = 5000


def refresh_statistics() -> None:
    """Each time the lab has doubled. Without them SQLite picks indexes blindly; PostgreSQL gathers its own."""
    events = Event.objects.values_list("pk", flat=True).first() or 0
    if connection.vendor != "sqlite" or events < LEAST_EVENTS:
        return
    with connection.cursor() as cursor:
        counted = 0
        if cursor.execute("SELECT 1 FROM sqlite_master WHERE name = 'sqlite_stat1'").fetchone():
            # Each row's text starts with the number of the table's rows.
            cursor.execute("SELECT max(CAST(stat AS INTEGER)) FROM sqlite_stat1 WHERE tbl = %s", [Event._meta.db_table])
            counted = cursor.fetchone()[0] or 0
        if events >= 2 * counted:
            cursor.execute("ANALYZE")
