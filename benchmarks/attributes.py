"""Time the lists of a lab of simulated specimens, without attributes and with ten, in a throwaway lab.

python -m benchmarks.attributes [SPECIMENS]    Processor time of whole requests, best of three (default: 50000)
"""

import os
import sys
import tempfile
import time
import timeit
from typing import Any

SPECIMENS_PER_TREE = 25
OWN = {"soil": ("category", "site"), "zone": ("category", "specimen"), "cored_on": ("date", "specimen")}
# Each with the request that is most like it without attributes.
REQUESTS = {
    "List of specimens": ("/specimens/?", "/specimens/?"),
    "… of one site; of one clone": ("/specimens/?site={site}", "/specimens/?attr_clone=C7"),
    "… that are broken; of some rings": ("/specimens/?is_intact=false", "/specimens/?attr_ring__gte=24"),
    "… sorted by site; by clone": ("/specimens/?sort=site", "/specimens/?sort=attr_clone"),
    "… searched": ("/specimens/?q=C71", "/specimens/?q=C71"),
    "List of trees": ("/trees/?", "/trees/?"),
    "List of specimens in the API": ("/api/specimens/?", "/api/specimens/?"),
}


def fill(count: int) -> dict[str, Any]:
    from lims.core.history import acting
    from lims.core.models import Project, User
    from lims.records.attributes import defined
    from lims.records.models import Site, Specimen, Tree

    defined()
    with acting(User.console()):
        own = {"project": Project.objects.create(name="Trial", simulated=True)}
        sites = Site.objects.bulk_create(Site(code=f"P{k}", **own) for k in range(20))
        trees = (Tree(code=f"T{k}", site=sites[k % 20], **own) for k in range(count // SPECIMENS_PER_TREE))
        stored = Tree.objects.bulk_create(trees)
        Specimen.objects.bulk_create(
            Specimen(code=f"S{k:06}", tree=stored[k // SPECIMENS_PER_TREE], is_intact=k % 25 > 1, **own)
            for k in range(count)
        )
    return {"project": own["project"].pk, "site": sites[7].pk}


def describe() -> None:
    """Straight into the tables, since their history is not what is timed."""
    import json

    from django.db import connection, transaction

    from lims.core.history import acting
    from lims.core.models import User
    from lims.records.models import Attribute, Site, Specimen, Tree

    def of_specimen(k: int) -> dict[str, Any]:
        ring, zone = k % 25 + 1, "heartwood" if k % 25 < 15 else "sapwood"
        return {"ring": ring, "distance_from_pith": 4.5 * ring, "zone": zone, "cored_on": f"2024-05-{ring:02}"}

    def of_tree(k: int) -> dict[str, Any]:
        groups = {"clone": 100, "family": 20, "provenance": 5, "block": 7, "treatment": 3}
        return {key: f"{key[0].upper()}{k % count}" for key, count in groups.items()}

    with acting(User.console()):
        Attribute.objects.bulk_create(Attribute(key=k, name=k, kind=kind, holder=by) for k, (kind, by) in OWN.items())
    for model, values in ((Site, lambda k: {"soil": f"soil {k % 4}"}), (Tree, of_tree), (Specimen, of_specimen)):
        rows = [(json.dumps(values(pk)), pk) for pk in model.objects.values_list("pk", flat=True)]
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.executemany(f"UPDATE {model._meta.db_table} SET attributes = %s WHERE id = %s", rows)


def main(count: int) -> None:
    import django
    from django.core.management import call_command

    django.setup()
    call_command("migrate", verbosity=0)
    from django.db import connection
    from django.test import Client

    from lims.core.models import User

    client, ids = Client(SERVER_NAME="localhost"), fill(count)
    client.force_login(User.objects.create(username="breeder", is_superuser=True))

    def seconds(path: str) -> float:
        def get() -> None:
            assert client.get(f"{path}&project={{project}}".format(**ids)).status_code == 200

        return min(timeit.repeat(get, timer=time.process_time, number=1, repeat=3))

    connection.cursor().execute("ANALYZE")
    before = [seconds(plain) for plain, _described in REQUESTS.values()]
    describe()
    print(f"| Processor seconds, {count:,} specimens | No attributes | Ten |\n|---|--:|--:|")
    for (label, (_plain, described)), without in zip(REQUESTS.items(), before, strict=True):
        print(f"| {label} | {without:.2f} | {seconds(described):.2f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        os.environ.update(XYLOLAB_HOME=scratch, DJANGO_SETTINGS_MODULE="lims.settings")
        main(int(sys.argv[1]) if sys.argv[1:] else 50_000)
