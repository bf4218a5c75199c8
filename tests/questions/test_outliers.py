import numpy as np
import pandas as pd
import pytest

import lamella
from tests.archive.support import cli_rows


def test_under_a_named_metric_the_score_is_the_relative_distance_to_the_neighbours(archive, metric):
    spans = np.sort(archive.distances(metric=metric))[:, 1:25].mean(axis=1)
    found = archive.outliers(7, metric=metric)
    assert found.ids == [archive.ids[at] for at in np.argsort(-spans)[:7]]
    np.testing.assert_allclose(found.scores, np.sort(spans)[::-1][:7] / np.median(spans), rtol=0.02)


def test_a_small_odd_set_cannot_vouch_for_itself(archive):
    archive.ingest(
        pd.DataFrame([{"id": f"odd{n}", **dict.fromkeys("xyzuv", -8 + n / 100)} for n in range(5)])
    )
    assert sorted(archive.outliers(5).ids) == [f"odd{n}" for n in range(5)]


def test_wrong_labels_are_found_and_mended(archive, path, metric):
    archive.annotate("kind", {"r0": "b", "r31": "c", "r62": "a", "r5": "alone"})
    found = archive.outliers(4, labels="kind", metric=metric)
    assert sorted(row[1:2] + row[3:] for row in found.fetchall()[:3]) == [
        ("r0", "b", "a"),
        ("r31", "c", "b"),
        ("r62", "a", "c"),
    ]
    assert found.scores[2] > 0.5 > found.scores[3]
    assert "1 items are not judged" in found.notes[-1]


def test_copies_do_not_vouch_for_a_wrong_label(make, frame):
    rows = frame[[*"xyzuv", "kind"]].copy()
    rows.loc[0, "kind"] = "c"
    archive = make(pd.concat([rows, *[rows[:1]] * 6], ignore_index=True))
    assert sorted(map(int, archive.outliers(7, labels="kind").ids)) == [0, *range(240, 246)]


def test_a_wrong_number_is_found(archive, frame):
    archive.annotate("strength", {"r17": frame["strength"][17] * 10})
    first = archive.outliers(labels="strength").fetchall()[0]
    assert first[1] == "r17"
    assert first[4] == pytest.approx(frame["strength"][17], abs=60)


def test_the_interfaces_agree(archive, path):
    found = archive.outliers(5, where="kind = 'b'")
    assert [row[1:] for row in found.rows()] == [
        row[1:] for row in archive.outliers(240).rows() if int(row[1][1:]) % 3 == 1
    ][:5]
    assert (
        archive.sql("SELECT rank, id, score FROM outliers(k := 5, cond := kind = 'b')").fetchall()
        == found.fetchall()
    )
    assert [
        tuple(row.values()) for row in cli_rows("outliers", path, "-k", 5, "--where", "kind = 'b'")
    ] == found.fetchall()
    assert (
        archive.sql("FROM outliers(labels := 'kind')").fetchall()
        == archive.outliers(labels="kind").fetchall()
    )
    with pytest.raises(lamella.InputError, match="--labels"):
        archive.outliers(group="lot")
