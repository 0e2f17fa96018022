from typing import Any

from django.core.management.commands import migrate

from lims import home


class Command(migrate.Command):
    def execute(self, *args: Any, **options: Any) -> Any:
        """SQLite creates its file, but not the folder."""
        home.create()
        return super().execute(*args, **options)
