import hashlib

from django.db import models
from django.utils.translation import gettext as _

from lims.errors import InputError


class StoredFile(models.Model):
    """Bytes under their SHA-256. They are reached only through a record that the user may read."""

    digest = models.CharField(max_length=64, primary_key=True)
    size = models.BigIntegerField()
    content = models.BinaryField()

    def __str__(self) -> str:
        return self.digest

    @classmethod
    def put(cls, content: bytes) -> str:
        return cls.put_all([content])[0]

    @classmethod
    def put_all(cls, contents: list[bytes]) -> list[str]:
        files = [StoredFile(hashlib.sha256(content).hexdigest(), len(content), content) for content in contents]
        StoredFile.objects.bulk_create(files, ignore_conflicts=True, batch_size=200)
        return [file.digest for file in files]

    @classmethod
    def read(cls, digest: str) -> bytes:
        content = bytes(cls.objects.values_list("content", flat=True).get(pk=digest))
        if hashlib.sha256(content).hexdigest() != digest:
            raise InputError(_("The stored file %(digest)s is damaged. Restore a backup.") % {"digest": digest[:12]})
        return content
