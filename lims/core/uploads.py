from typing import Any

from django import forms


class FilesInput(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.FileField):
    """Any number of files, cleaned to a list of (name, content)."""

    widget = FilesInput

    def clean(self, data: Any, initial: Any = None) -> list[tuple[str, bytes]]:
        files = [super(FilesField, self).clean(file, initial) for file in data or [None]]
        return [(file.name, file.read()) for file in files if file]
