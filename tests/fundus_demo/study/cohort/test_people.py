"""people.csv, the flow of exclusions and the percentiles."""

import re
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from fundus_demo.cli import main
from fundus_demo.study.cohort.estimates import percentile
from fundus_demo.study.cohort.whole import Cohort
from fundus_demo.study.entries import Facts

SIDES = ("right", "left")
FATES = {
    "error": {"key": None, "status": "error"},
    "declined": {},
    "declined, and rejected too": {"decision": "rejected"},
    "rejected": {"vcdr": 0.9, "decision": "rejected"},
    "ok": {"vcdr": 0.4},
    "review": {"vcdr": 0.8, "status": "review"},
    "accepted": {"vcdr": 0.7, "status": "review", "decision": "accepted"},
    "corrected": {"vcdr": 0.5, "vcdr_model": 0.6, "corrected": True, "decision": "corrected"},
    "drawn": {"vcdr": 0.5, "vcdr_model": None, "corrected": True, "decision": "corrected"},
}


def by_group(row):
    return row["measure"], row["by"], row["group"], row["readings"]


def test_a_row_for_each_person_and_visit(made_up, table):
    def facts(person, eye, visit, age="", iop=""):
        return Facts(person, eye, visit=visit, others={"age": age, "iop": iop})

    made_up(
        {
            "a": (facts("Ada", "right", "V10", "71", "15"), {"vcdr": 0.5}),
            "b": (facts("Ada", "right", "V2", "63", "14"), {"vcdr": 0.4, "disc_size": 0.38}),
            "c": (facts("Ada", "left", "V2", "63", "22"), {"vcdr": 0.65, "disc_size": 0.42}),
            "d": (facts("Ada", "left", "V10", "71", ""), FATES["rejected"]),
            "e": (facts("Bob", "unknown", "V2", "50"), {}),
            "f": (Facts(), {"vcdr": 0.3}),
        }
    )
    assert Path("out/people.csv").read_text().splitlines() == [
        "person,date,visit,vcdr_right,vcdr_left,vcdr_mean,vcdr_worse,asymmetry,disc_size,checks,age,iop,iop_right,iop_left",
        "Ada,,V2,0.4,0.65,0.525,0.65,0.25,0.4,,63,,14,22",
        "Ada,,V10,0.5,,0.5,0.5,,,not_compared,71,15,15,",
        "Bob,,V2,,,,,,,,50,,,",
    ]
    rows = table("out/percentiles.csv", by_group)
    assert [rows["vcdr", "", "", "all"][name] for name in ("n", "people", "mean")] == ["2", "1", "0.525"]
    assert rows["vcdr", "visit", "V10", "all"]["mean"] == "0.5"


@pytest.mark.parametrize("seed", range(6))
def test_the_flow_adds_up_to_the_tables(made_up, table, summary, seed):
    random, files, fates = np.random.default_rng(seed), {}, Counter()
    for number in range(120):
        person, eye = random.choice([None, *(f"P{each}" for each in range(45))]), random.choice([*SIDES * 4, "unknown"])
        fate = str(random.choice(list(FATES)))
        files[f"{number}.jpg"] = Facts(person, str(eye), visit=str(random.integers(2))), FATES[fate]
        fates[fate.split(",")[0]] += 1
    photographs, readings, eyes, people = Cohort(made_up(files)).flow

    def having(name, *columns):
        rows = table(f"out/{name}.csv", lambda row: tuple(row.values())).values()
        kept = [row for row in rows if row.get("vcdr_worse", row.get("vcdr")) and row.get("decision") != "rejected"]
        return tuple(len({tuple(map(row.get, columns)) for row in each}) for each in (rows, kept))

    assert photographs.left_out | photographs.kept == fates
    assert (photographs.before, photographs.after) == having("results", "file")
    assert (readings.before, readings.after) == (photographs.after, having("eyes", "file")[1])
    assert (eyes.before, eyes.after) == having("eyes", "person", "eye")
    assert (people.before, people.after) == having("people", "person")
    assert people.kept["one_eye"] + 2 * people.kept["both_eyes"] == eyes.after

    sentences = re.findall(r"Of (\d+) \w+, (\d+) w\w+ left out \((.*?)\), leaving (\d+) ([^.]*)\.", summary())
    figure = " ".join(ElementTree.parse("out/flow.svg").getroot().itertext())
    assert len(sentences) == 4
    for before, left_out, why, after, kinds in sentences:
        assert int(before) - int(left_out) == int(after)
        assert sum(map(int, re.findall(r"\d+", why))) == int(left_out)
        assert sum(map(int, re.findall(r"\d+", kinds))) in (0, int(after))
        assert f"Left out: {left_out} " in figure


def test_outlines_by_hand_are_not_counted_as_the_softwares(made_up, summary):
    made_up({name: (Facts(), cells) for name, cells in FATES.items()})
    assert "no doubt raised (ok)</td><td>2<" in summary(), "the one that was kept, and the one that was rejected"
    assert (
        "Of 9 photographs, 4 were left out (could not be read: 1; declined by the software: 2; rejected on review: 1),"
        " leaving 5 with a reading (measured by the software, with no doubt raised: 1; marked for review, and not"
        " reviewed: 1; accepted on review: 1; corrected by hand: 1; drawn by hand, with no reading by the software: 1)."
    ) in summary()
    assert not Path("out/people.csv").exists()


def test_a_percentiles_interval_is_the_textbooks():
    def of(count, percent):
        return percentile(np.arange(1.0, count + 1), np.arange(count), percent)

    assert of(100, 50) == (50.5, 40, 61)
    assert of(1000, 97.5) == (pytest.approx(975.025), 965, 985)
    assert (of(735, 99.5).high, of(736, 99.5).high) == (None, 736)
    assert (of(199, 99.5), of(200, 99.5).value) == ((None, None, None), pytest.approx(199.005))


@pytest.mark.parametrize("alike", [0, 0.8, 1])
def test_a_percentiles_interval_covers_the_truth_though_a_persons_eyes_are_alike(alike):
    random, people, covered = np.random.default_rng(0), np.arange(2000) // 2, []
    for _ in range(300):
        values = np.sqrt(alike) * random.normal(size=1000)[people] + np.sqrt(1 - alike) * random.normal(size=2000)
        _, low, high = percentile(np.sort(values), people[np.argsort(values)], 97.5)
        covered.append(low <= 1.96 <= high)
    assert 0.93 <= np.mean(covered) <= 0.99


@pytest.fixture
def population(made_up):
    """Each of 240 people's two readings, age and size of disc. Readings over 0.7 wait for review."""
    random = np.random.default_rng(0)
    sizes, ages = random.uniform(0.3, 0.5, 240).round(4), random.integers(40, 80, 240)
    vcdr = (sizes[:, None] + random.normal(0.1, 0.1, (240, 2))).round(4)
    made_up(
        {
            f"{person}{side}": (
                Facts(
                    f"P{person}", side, others={"sex": "FM"[person % 2], "age": str(ages[person]) if person else "NA"}
                ),
                {"vcdr": value, "disc_size": float(sizes[person]), "status": "review" if value > 0.7 else "ok"},
            )
            for person, both in enumerate(vcdr.tolist())
            for side, value in zip(SIDES, both, strict=True)
        }
    )
    return vcdr, ages, sizes


def test_the_percentiles_with_and_without_those_not_yet_reviewed(population, table, summary):
    (vcdr, _, sizes), rows = population, table("out/percentiles.csv", by_group)
    for group, values in {
        ("vcdr", "", "", "all"): vcdr,
        ("vcdr", "", "", "without_unreviewed"): vcdr[vcdr <= 0.7],
        ("vcdr", "sex", "M", "all"): vcdr[1::2],
        ("vcdr_worse", "", "", "all"): vcdr.max(1),
        ("asymmetry", "", "", "all"): np.ptp(vcdr, 1),
        ("asymmetry", "", "", "without_unreviewed"): np.ptp(vcdr[vcdr.max(1) <= 0.7], 1),
    }.items():
        found = [float(rows[group][name]) for name in ("n", "median", "p97_5", "p99_5", "share")]
        large = np.mean(values >= (0.2 if group[0] == "asymmetry" else 0.7))
        assert found == pytest.approx([values.size, *np.percentile(values, (50, 97.5, 99.5)), large], abs=1e-4)
        assert float(rows[group]["p97_5_low"]) < found[2] < float(rows[group]["p97_5_high"])
    by_size = [row for group, row in rows.items() if group[1] == "disc_size" and group[3] == "all"]
    assert [int(row["n"]) for row in by_size] == pytest.approx([120] * 4, abs=4)
    assert float(by_size[3]["mean"]) - float(by_size[0]["mean"]) == pytest.approx(0.15, abs=0.03)
    assert f"changes by {np.polyfit(np.repeat(sizes, 2), vcdr.ravel(), 1)[0] / 10:+.3f}" in summary()
    assert f"Without those not yet reviewed</td><td>{(vcdr <= 0.7).sum()}<" in summary()


def test_the_percentiles_go_by_any_column(population, table):
    vcdr, ages, _ = population

    def groups():
        rows = table("out/percentiles.csv", by_group).items()
        return {group[1:3]: row for group, row in rows if group[1] and group[::3] == ("vcdr", "all")}

    main(["export", "out", "--by", "age:50,60", "eye"])
    main(["export", "out"])
    bands = "under 50", "50 to under 60", "60 or more", "(no value)"
    assert list(groups()) == [*(("age", band) for band in bands), ("eye", "left"), ("eye", "right")]
    assert float(groups()["age", "60 or more"]["mean"]) == pytest.approx(vcdr[1:][ages[1:] >= 60].mean(), abs=1e-4)
    assert sum(int(row["n"]) for row in groups().values()) == 2 * vcdr.size
    main(["export", "out", "--by", "age"])
    assert len(groups()) == 5
    for by, cause in (("height", "no column 'height'.* sex, age"), ("age:old", "different numbers")):
        with pytest.raises(SystemExit, match=cause):
            main(["export", "out", "--by", by])
    main(["export", "out", "--by"])
    assert {by for by, _ in groups()} == {"disc_size", "sex"}


@pytest.mark.parametrize(
    ("grounds", "is_one_sitting"),
    [({}, False), ({"date": "2021"}, False), ({"date": "2021-03-01"}, True), ({"visit": "0"}, True)],
)
def test_captures_are_one_sitting_only_on_grounds(made_up, summary, grounds, is_one_sitting):
    made_up({name: (Facts("Ada", "left", **grounds), {"vcdr": vcdr}) for name, vcdr in (("a", 0.4), ("b", 0.5))})
    assert ("standard deviation of 0.071" in summary()) == is_one_sitting
