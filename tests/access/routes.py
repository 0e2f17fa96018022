"""The routes as Django knows them, beside the roles that roles.toml gives them."""

import re
import tomllib
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from django.urls import URLResolver, get_resolver, reverse

RANKS = ["anonymous", "viewer", "editor", "approver", "administrator"]
# For the parts of a URL other than its record.
ARGUMENTS = {"token": "guessed", "suffix": "csv", "template": "custom", "name": "tables.xlsx"}
# For views that name no queryset.
KINDS = {"core:user-edit": "user", "core:token-revoke": "apitoken"}
# Where one upload must be waiting, these need one that is stored.
KINDS |= dict.fromkeys(["api:upload-undo", "api:upload-originals"], "stored_upload")
KINDS |= dict.fromkeys(["instruments:upload-undo", "instruments:upload-originals"], "stored_upload")
KINDS |= dict.fromkeys(["api:run-promote", "studies:run-promote"], "study_run")


def _expanded(word):
    """`a-{b,c}` is `a-b` and `a-c`."""
    return map("".join, product(*(part.split(",") for part in re.split("[{}]", word))))


_listed = tomllib.loads(Path(__file__).with_name("roles.toml").read_text(encoding="utf-8"))
ROLES = {name: role for role, words in _listed.items() for word in words.split() for name in _expanded(word)}


@dataclass(frozen=True)
class Route:
    name: str
    view: type
    methods: tuple[str, ...]
    parts: tuple[str, ...]
    kind: str

    @property
    def is_api(self):
        return self.name.startswith("api")

    @property
    def writes(self):
        return [method for method in self.methods if method != "get"]

    def allows(self, role):
        return RANKS.index(role) >= RANKS.index(ROLES[self.name])

    def url(self, records, **arguments):
        given = {part: records[self.kind].pk if part == "pk" else (ARGUMENTS | arguments)[part] for part in self.parts}
        return reverse(self.name, kwargs=given)


def _routes(patterns, namespace=""):
    for pattern in patterns:
        if isinstance(pattern, URLResolver):
            yield from _routes(pattern.url_patterns, f"{pattern.namespace}:" if pattern.namespace else namespace)
            continue
        name, function = f"{namespace}{pattern.name}", pattern.callback
        view = getattr(function, "cls", None) or getattr(function, "view_class", None)
        offered = getattr(function, "actions", None) or [each for each in ("get", "post") if hasattr(view, each)]
        methods = [each for each in offered if each in view.http_method_names and each != "head"] if view else ["get"]
        queryset = getattr(function, "view_initkwargs", {}).get("queryset", getattr(view, "queryset", None))
        kind = KINDS.get(name) or ("" if queryset is None else queryset.model._meta.model_name)
        yield Route(name, view, tuple(methods), tuple(pattern.pattern.regex.groupindex), kind)


ROUTES = list(_routes(get_resolver().url_patterns))
