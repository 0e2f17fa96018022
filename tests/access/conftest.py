from types import SimpleNamespace

import pytest
from django.db import transaction
from rest_framework.test import APIClient

from lims.core.history import acting
from lims.core.models import ApiToken, Membership, Role, User
from tests.access.visiting import Visitor
from tests.access.world import MARKUP, add_project, by_kind, fill, modelled

# Too long to turn up by chance in a CSRF token.
SECRET = "zq9wvk"


def _client(user=None):
    client = APIClient()
    if user:
        client.force_login(user)
    return client


@pytest.fixture(scope="module")
def world(django_db_setup, django_db_blocker):
    """Every name in `inside` holds SECRET. `outside` is the outsider's, and `shared` lies there but draws on both."""
    with django_db_blocker.unblock(), transaction.atomic():
        names = ("viewer", "editor", "approver", "outsider", "administrator", "newcomer")
        people = {
            name: User.objects.create(username=name, full_name=MARKUP + name, is_superuser=name == "administrator")
            for name in names
        }
        author = User.console()
        projects = add_project(author, f"{MARKUP}{SECRET}"), add_project(author, f"{MARKUP}open")
        with acting(author):
            Membership.objects.create(project=projects[1], user=people["outsider"], role=Role.APPROVER)
            for role in Role:
                Membership.objects.create(project=projects[0], user=people[role.name.lower()], role=role)
        ApiToken.issue(people["newcomer"], "Laptop")
        newcomer = by_kind([people["newcomer"], ApiToken.objects.get()])
        inside, outside = (fill(author, each, each.name, seed) | newcomer for seed, each in enumerate(projects))
        shared = modelled(author, projects[1], "shared", inside["instrument"], projects)
        clients = {name: _client(user) for name, user in people.items()} | {"anonymous": _client()}
        yield SimpleNamespace(inside=inside, outside=outside, shared=shared, clients=clients, visit=Visitor())
        transaction.set_rollback(True)
