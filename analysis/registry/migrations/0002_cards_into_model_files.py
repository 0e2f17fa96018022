"""Release 0.1.0 stored a model without its card, and added the card to each download, which so had another digest.

The stored file becomes, byte for byte, what that release gave as the download. The former one stays with the run.
"""

import hashlib
import io
import json
import zipfile
from typing import Any

from django.db import migrations
from django.utils.translation import gettext as _

from lims.core.upgrading import change_records


def _encoded(value: Any) -> Any:
    """Plain JSON in the notation of the first model format."""
    if isinstance(value, dict):
        return {"dict": {key: _encoded(item) for key, item in value.items()}}
    return [_encoded(item) for item in value] if isinstance(value, list) else value


def _with_card(model: bytes, card: bytes) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(model)) as old, zipfile.ZipFile(packed, "w") as new:
        for name in old.namelist():
            content = old.read(name)
            if name == "model.json":
                document = json.loads(content)
                document["content"]["dict"]["model"]["dict"]["about"] = _encoded(json.loads(card))
                content = json.dumps(document, ensure_ascii=False).encode()
            member = zipfile.ZipInfo(name)
            member.create_system = 0
            new.writestr(member, content)
    return packed.getvalue()


def add_cards(apps: Any, editor: Any) -> None:
    files, changes = apps.get_model("core", "StoredFile").objects, []
    for version in apps.get_model("registry", "ModelVersion").objects.exclude(run=None).order_by("pk"):
        parts = {digest: bytes(files.get(pk=digest).content) for digest in (version.file_id, version.card_file_id)}
        # A damaged file must not stop the upgrade, and `verify` names it.
        if all(hashlib.sha256(content).hexdigest() == digest for digest, content in parts.items()):
            content = _with_card(*parts.values())
            digest = hashlib.sha256(content).hexdigest()
            files.get_or_create(pk=digest, defaults={"size": len(content), "content": content})
            changes.append((version, {"file_id": digest}))
    change_records(apps, changes, _("Upgrade: the model file now holds its card, as its download always did."))


class Migration(migrations.Migration):
    dependencies = [("registry", "0001_initial"), ("core", "0002_event_entries")]

    operations = [migrations.RunPython(add_cards)]
