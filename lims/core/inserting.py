"""Inserting many rows. Django's `bulk_create` takes ten times as long to compose its SQL as SQLite to run it."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice
from operator import attrgetter
from typing import Any

from django.db import connections, models
from django.db.backends.base.base import BaseDatabaseWrapper

# Well inside SQLite's limit for one statement.
MOST_VALUES = 10_000
# What both databases' drivers take as it is.
PLAIN_TYPES = {
    models.IntegerField: int,
    models.CharField: str,
    models.TextField: str,
    models.BooleanField: bool,
    models.FloatField: float,
    models.BinaryField: bytes,
}


def _prepared(field: models.Field, values: Sequence[Any], database: BaseDatabaseWrapper) -> list[Any]:
    stored = field.target_field if isinstance(field, models.ForeignKey) else field
    plain = next((kind for field_class, kind in PLAIN_TYPES.items() if isinstance(stored, field_class)), None)
    prepared, last, converted = [], None, None
    for value in values:
        if value is not None and type(value) is not plain:
            # Often one object, such as a time, stands in every row.
            if value is not last:
                last, converted = value, field.get_db_prep_save(value, database)
            value = converted
        prepared.append(value)
    return prepared


def insert_rows(
    model: type[models.Model],
    names: Sequence[str],
    rows: Iterable[Sequence[Any]],
    using: str = "default",
    at_once: int = 0,
) -> list[Any]:
    """Store values for the named fields as they are, with no default, time stamp or history. Gives the keys."""
    database, rows, keys = connections[using], iter(rows), []
    fields: list[Any] = [model._meta.get_field(name) for name in names]
    table, key, *columns = map(
        database.ops.quote_name, [model._meta.db_table, model._meta.pk.column, *(field.column for field in fields)]
    )
    one_row = f"({', '.join(['%s'] * len(fields))})"
    while some := list(islice(rows, at_once or MOST_VALUES // len(fields))):
        values = (_prepared(*column, database) for column in zip(fields, zip(*some, strict=True), strict=True))
        with database.cursor() as cursor:
            cursor.execute(
                f"INSERT INTO {table} ({', '.join(columns)}) VALUES {', '.join([one_row] * len(some))} RETURNING {key}",
                list(chain.from_iterable(zip(*values, strict=True))),
            )
            keys += [each for (each,) in cursor.fetchall()]
    return keys


def _reader(field: models.Field) -> Callable[[models.Model], Any]:
    if isinstance(field, models.DateField):
        return lambda record: field.pre_save(record, add=True)
    return attrgetter(field.attname)


def insert_records(model: type[models.Model], records: Sequence[models.Model], using: str = "default") -> None:
    """What `bulk_create` does for new records whose keys the database gives out. Call it inside a transaction."""
    fields = [field for field in model._meta.concrete_fields if not field.primary_key]
    for record in records:
        # Takes up the keys of linked records that were saved after they were assigned.
        record._prepare_related_fields_for_save("bulk_create")  # type: ignore[attr-defined]
    rows = zip(*(map(_reader(field), records) for field in fields), strict=True)
    for record, key in zip(records, insert_rows(model, [field.name for field in fields], rows, using), strict=True):
        record.pk, record._state.adding, record._state.db = key, False, using
