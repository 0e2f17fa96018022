from datetime import date
from decimal import Decimal

import numpy as np
import pytest
from django.db.models import QuerySet

from lims.core.history import acting, snapshot
from lims.core.models import ImportBatch
from lims.core.verification import check_chain, check_records
from lims.records.models import Site, Tree


def test_records_are_stored_as_django_would_store_them(project, editor, monkeypatch):
    monkeypatch.setattr("lims.core.inserting.MOST_VALUES", 40)
    values = [
        {"height_m": 12, "age_years": np.int64(40), "notes": "100 %s'; --\n白桦"},
        {"height_m": np.float32(1.5), "age_years": "7"},
        {"height_m": Decimal("2.25"), "felled_on": date(2026, 3, 1)},
        {"height_m": None, "felled_on": "2026-03-02"},
    ] * 3

    def trees(prefix):
        return [Tree(project=project, code=f"{prefix}{k:02}", **each) for k, each in enumerate(values)]

    with acting(editor):
        ours = Tree.objects.bulk_create(trees("A"))
        assert [*check_chain(), *check_records()] == []
        theirs = QuerySet(Tree).bulk_create(trees("B"))
    assert [tree.stored().code for tree in ours] == [tree.code for tree in ours]
    for mine, other in zip(ours, theirs, strict=True):
        assert snapshot(mine.stored()) | {"code": other.code} == snapshot(other.stored())


def test_times_are_stamped_and_links_saved_meanwhile_are_kept(project, editor):
    tree = Tree(project=project, code="T", site=(site := Site(project=project, code="S")))
    with acting(editor):
        with pytest.raises(ValueError, match="unsaved related object"):
            Tree.objects.bulk_create([tree])
        Site.objects.bulk_create([site])
        Tree.objects.bulk_create([tree])
        (batch,) = ImportBatch.objects.bulk_create([ImportBatch(project=project, name="a", created_by=editor)])
    assert tree.stored().site == site
    assert batch.stored().created_at == batch.created_at is not None
