import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from lims.records.catalogue import method_named
from lims.records.models import MethodVersion, Result
from lims.standards import PROCEDURES
from tests.records.conftest import BEAM, BENDING, MASSES, MOISTURE

PAGES = ["specimen-list", "batch-list", "test-list", "result-list", "grid", "verify", "report"]


def test_queries_do_not_grow_with_the_rows(client_of, approver, states, record):
    def counts():
        found = {}
        for url in [*(reverse(f"records:{name}") for name in PAGES), "/api/tests/", "/api/results/"]:
            with CaptureQueriesContext(connection) as queries:
                assert client.get(url).status_code == 200
            found[url] = len(queries)
        return found

    client = client_of(approver)
    record(states[0])
    few = counts()
    for state in states[1:]:
        record(state)
    assert counts() == few


@pytest.mark.parametrize("kind", PROCEDURES)
def test_every_method_has_its_page_grid_and_form(client_of, approver, batch, kind):
    client = client_of(approver)
    version = client.get(reverse("records:grid"), {"kind": kind}).context["version"]
    assert b"have not been checked against the standard" in client.get(version.get_absolute_url()).content
    url = reverse("records:methodversion-issue", args=[version.pk])
    unchanged = {"reason": "The same numbers"}
    for name, field in client.get(url).context["form"].fields.items():
        if isinstance(field.initial, list):
            unchanged |= {f"{name}_{end}": field.initial[end] for end in (0, 1)}
        elif field.initial is not None:
            unchanged[name] = field.initial
    client.post(url, unchanged)
    assert MethodVersion.objects.get(code=version.code, version=2).definition == version.definition


def test_a_result_shows_its_working_and_what_it_superseded(client_of, viewer, states, record):
    record(states[0], measurements={**BEAM})
    record(states[0], MOISTURE, MASSES)
    result = Result.objects.usable().get(property__key="bending_strength")
    page = client_of(viewer).get(result.get_absolute_url()).content.decode()
    assert "3 × 2000 × 240 / (2 × 20.1 × 19.9²) = 90.5 MPa" in page
    assert result.supersedes.get_absolute_url() in page
    assert "not known yet" in client_of(viewer).get(result.supersedes.get_absolute_url()).content.decode()


def test_marking_a_test_invalid_twice_does_not_reinstate_it(client_of, editor, states, record):
    test = record(states[0])
    for _twice in range(2):
        client_of(editor).post(
            reverse("records:test-validity", args=[test.pk]), {"reason": "Knot", "is_valid": "False"}
        )
    assert (test.stored().invalid_reason, Result.objects.usable().count()) == ("Knot", 0)


def test_a_value_from_elsewhere_is_added_and_corrected(client_of, editor, states):
    client, state = client_of(editor), states[0]
    url = reverse("records:specimen-add-result", args=[state.specimen_id])
    measured = client.get(url).context["form"].fields["property"].queryset.get(key="density_basic")
    client.post(url, {"state": state.pk, "property": measured.pk, "value": "0.450"})
    client.post(
        reverse("records:result-correct", args=[Result.objects.get().pk]), {"value": "0.540", "reason": "Swapped"}
    )
    assert str(Result.objects.usable().get()) == "Basic density 0.540 g/cm³"


def test_only_an_approver_signs_a_method_off(client_of, editor, approver):
    url = reverse("records:methodversion-check", args=[method_named(BENDING).pk])
    assert client_of(editor).post(url, {"checked_against": "Our copy"}).status_code == 403
    client_of(approver).post(url, {"checked_against": "Our copy"})
    assert method_named(BENDING).checked_by == approver
