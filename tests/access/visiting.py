"""A request that leaves no trace, and tells what it showed and what it would have stored."""

import io
import re
import zipfile
from dataclasses import dataclass
from functools import cache, cached_property

from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction

from tests.printing.reading import pdf_text

MODELS = {model._meta.db_table: model for model in apps.get_models(include_auto_created=True)}
_WRITE = re.compile(r'(?:INSERT(?: OR IGNORE)? INTO|UPDATE|DELETE FROM) "(\w+)"')


def members(content):
    """A file, or all that a zip or workbook holds."""
    if not content.startswith(b"PK\3\4"):
        return [content]
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return [part for name in archive.namelist() for part in (name.encode(), *members(archive.read(name)))]


def rows_of(table):
    return {row.pk: row for row in MODELS[table]._base_manager.all()}


def _columns(row):
    return row and [getattr(row, field.attname) for field in row._meta.concrete_fields]


@dataclass
class Visit:
    response: object
    content: bytes
    # Each row that was added or changed as it is now, and each that was changed or deleted as it was.
    changed: list

    @property
    def status(self):
        return self.response.status_code

    @cached_property
    def text(self):
        parts = (
            pdf_text(part) if part.startswith(b"%PDF") else part.decode("latin-1") for part in members(self.content)
        )
        return " ".join([*parts, *self.response.headers.values()])

    def __repr__(self):
        request = self.response.request
        errors = re.findall(r'(?:field-error|alert-danger)[^>]*>([^<]+)|"detail":"([^"]+)', self.text)
        said = self.content[:300] if self.status == 400 else errors
        return (
            f"{request['REQUEST_METHOD']} {request['PATH_INFO']}?{request['QUERY_STRING'][:200]}: {self.status} {said}"
        )


class Visitor:
    def __init__(self):
        self.rows_before = cache(rows_of)

    def __call__(self, client, method, url, data=None, as_json=False, **headers):
        written = set()

        def note(execute, sql, *rest):
            written.update(_WRITE.findall(sql))
            return execute(sql, *rest)

        data = {name: _uploaded(value) for name, value in data.items()} if isinstance(data, dict) else data
        options = {} if method == "get" else {"format": "json" if as_json else "multipart"}
        cookies = {name: cookie.value for name, cookie in client.cookies.items()}
        with transaction.atomic():
            with connection.execute_wrapper(note):
                response = getattr(client, method)(url, data, headers=headers, **options)
                content = response.getvalue()
            after = {table: rows_of(table) for table in written - {"django_session", "core_historylock"}}
            transaction.set_rollback(True)
        client.cookies.clear()
        client.cookies.load(cookies)
        changed = []
        for table, now in after.items():
            before = self.rows_before(table)
            pairs = ((before.get(pk), now.get(pk)) for pk in before.keys() | now.keys())
            changed += [row for pair in pairs if _columns(pair[0]) != _columns(pair[1]) for row in pair if row]
        return Visit(response, content, changed)


def _uploaded(value):
    return SimpleUploadedFile(*value) if isinstance(value, tuple) else value
