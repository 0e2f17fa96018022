"""Sorting rules as records, and a project sorted by one."""

import numpy as np
from scipy.stats import norm

from analysis.registry.models import SortingRule
from lims.core.history import acting
from lims.records.models import Property, Result, State

LIMITS = [
    {"class_name": "Strong", "property": "strength", "lowest": 112},
    {"class_name": "Fair", "property": "strength", "lowest": 90},
]


def add_rule(client, project, limits=LIMITS):
    return client.post("/api/sorting-rules/", {"project": project.pk, "name": "Beams", "limits": limits}, format="json")


def test_each_piece_gets_its_class_and_probability_and_each_class_its_yield(ask, plain, client_of, editor, project):
    add_rule(client_of(editor), project)
    found, plain = ask("sorting"), plain.dropna(subset="both").set_index("code")
    pieces = found["pieces"].set_index("Specimen").loc[plain.index]
    classes = np.select([plain["both"] >= 112, plain["both"] >= 90], ["Strong", "Fair"], "No class")
    margin = np.abs(plain["both"] - np.where(classes == "Strong", 112, 90))
    chance = np.where(plain["measured"].isna(), norm.cdf(margin / plain["half_width"] * 1.96), 1)

    assert pieces["Class"].tolist() == classes.tolist()
    assert pieces["Source of Strength"].tolist() == np.where(plain["measured"].isna(), "Predicted", "Measured").tolist()
    assert (pieces["Tree"].tolist(), pieces["Clone"].tolist()) == (plain["tree"].tolist(), plain["clone"].tolist())
    np.testing.assert_allclose(pieces["Probability (%)"], 100 * chance, atol=0.01)
    yields = found["yields"].set_index("Class")
    np.testing.assert_allclose(yields["Yield (%)"], [100 * np.mean(classes == name) for name in yields.index])
    np.testing.assert_allclose(yields["Expected (%)"].sum(), 100)
    assert (yields["Low end (%)"] <= yields["Yield (%)"]).all()
    of_clone = found["yields-by-group"].set_index("Clone")["Strong (%)"]
    np.testing.assert_allclose(
        of_clone, 100 * plain.assign(is_strong=classes == "Strong").groupby("clone")["is_strong"].mean()
    )
    for name in ("", "yields.png", "report.pdf"):
        assert client_of(editor).get(f"/project-results/{project.pk}/sorting/{name}").status_code == 200


def test_a_piece_that_lacks_one_of_several_properties_is_not_sorted(ask, trial, client_of, editor, project):
    with acting(editor):
        knots = Property.objects.create(key="knots", name="Knots")
        for specimen, value in zip(trial, (0, 3), strict=False):
            Result.objects.create(state=State.objects.get(specimen=specimen), property=knots, value=value)
    limits = [
        {"class_name": "Clear", "property": key, "highest": most} for key, most in (("knots", 1), ("strength", 999))
    ]
    add_rule(client_of(editor), project, limits)
    found = ask("sorting")
    assert found["pieces"]["Class"].tolist()[:3] == ["Clear", "No class", "Not sorted"]
    assert found["yields"]["Yield (%)"].tolist() == [50, 50]


def test_limits_are_entered_corrected_and_kept_in_the_history(trial, client_of, editor, viewer, project):
    client = client_of(editor)

    def send(url, lowest, **more):
        rows = {"class_name": ["A", ""], "property": ["strength", ""], "lowest": [lowest, ""]}
        rows |= {"highest": ["", ""], "at_12": ["", ""]}
        return client.post(
            url, {"project": project.pk, "name": "Beams", **{f"limits-{k}": v for k, v in rows.items()}, **more}
        )

    assert b"Limit 1: Enter a number." in send("/sorting-rules/add/", "much").content
    assert b"needs a number" in send("/sorting-rules/add/", "").content
    send("/sorting-rules/add/", "100.5")
    assert b"already in use" in send("/sorting-rules/add/", "100.5").content
    rule = SortingRule.objects.get()
    edit = f"{rule.get_absolute_url()}edit/"
    assert b'value="100.5"' in client.get(edit).content
    send(edit, "0", reason="New buyer")
    assert rule.stored().limits == [
        {"class_name": "A", "property": "strength", "at_12": False, "lowest": 0, "highest": None}
    ]
    history = client.get("/history/?record_type=registry.sortingrule").content.decode()
    assert all(text in history for text in ("New buyer", "lowest = 100.5"))
    assert client_of(viewer).get(rule.get_absolute_url()).status_code == 200
    assert client_of(viewer).get(edit).status_code == 403

    url = f"/api/sorting-rules/{rule.pk}/"
    for limits in ([], [{"class_name": "A", "property": "colour", "lowest": 1}], LIMITS[::-1], [{"lowest": 1}], "A"):
        assert client.patch(url, {"limits": limits}, format="json").status_code == 400
    assert client.patch(url, {"limits": LIMITS}, format="json").json()["limits"][1]["highest"] is None
