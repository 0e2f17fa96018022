"""Inserting many rows. Django's `bulk_create` takes ten times as long to compose its SQL as SQLite to run it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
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


def _chunks(
    fields: list[models.Field], rows: Iterable[Sequence[Any]], database: BaseDatabaseWrapper, size: int
) -> Iterator[list[tuple[Any, ...]]]:
    remaining = iter(rows)
    while some := list(islice(remaining, size)):
        columns = zip(fields, zip(*some, strict=True), strict=True)
        yield list(zip(*(_prepared(field, values, database) for field, values in columns), strict=True))


def _target(model: type[models.Model], names: Sequence[str], database: BaseDatabaseWrapper) -> tuple[list[Any], str]:
    """The named fields, and their table and columns as SQL."""
    fields: list[Any] = [model._meta.get_field(name) for name in names]
    quote = database.ops.quote_name
    return fields, f"{quote(model._meta.db_table)} ({', '.join(quote(field.column) for field in fields)})"


def insert_rows(
    model: type[models.Model],
    names: Sequence[str],
    rows: Iterable[Sequence[Any]],
    using: str = "default",
    at_once: int = 2000,
) -> None:
    """Store values for the named fields as they are, with no default, time stamp or history."""
    database = connections[using]
    fields, target = _target(model, names, database)
    for chunk in _chunks(fields, rows, database, at_once):
        with database.cursor() as cursor:
            if database.vendor == "postgresql":
                with database.wrap_database_errors, cursor.copy(f"COPY {target} FROM STDIN") as copy:
                    for row in chunk:
                        copy.write_row(row)
            else:
                cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(fields))})", chunk)


def _reader(field: models.Field) -> Callable[[models.Model], Any]:
    if isinstance(field, models.DateField):
        return lambda record: field.pre_save(record, add=True)
    return attrgetter(field.attname)


def insert_records(model: type[models.Model], records: Sequence[models.Model], using: str = "default") -> None:
    """What `bulk_create` does for new records whose keys the database gives out. Call it inside a transaction."""
    database, keys = connections[using], []
    names = [field.name for field in model._meta.concrete_fields if not field.primary_key]
    fields, target = _target(model, names, database)
    for record in records:
        # Takes up the keys of linked records that were saved after they were assigned.
        record._prepare_related_fields_for_save("bulk_create")  # type: ignore[attr-defined]
    rows = zip(*(map(_reader(field), records) for field in fields), strict=True)
    one_row = f"({', '.join(['%s'] * len(fields))})"
    for chunk in _chunks(fields, rows, database, MOST_VALUES // len(fields)):
        with database.cursor() as cursor:
            statement = f"INSERT INTO {target} VALUES {', '.join([one_row] * len(chunk))} RETURNING id"
            cursor.execute(statement, list(chain.from_iterable(chunk)))
            keys += cursor.fetchall()
    for record, (key,) in zip(records, keys, strict=True):
        record.pk, record._state.adding, record._state.db = key, False, using
