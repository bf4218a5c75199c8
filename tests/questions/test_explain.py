import numpy as np
import pandas as pd
import pytest

from tests.archive.support import write_stripes


@pytest.mark.parametrize("kind", ["adaptive", "euclidean"])
def test_an_index_names_the_column_that_differs(archive, frame, kind):
    query = frame.loc[0, list("xyzuv")].to_numpy(float) + np.array([0, 0, 0, 0, 9])
    hits = archive.nearest(query, explain=True, metric=kind)
    assert next(iter(hits.components)) == "v"
    assert sorted(hits.components) == sorted("xyzuv")
    np.testing.assert_allclose(sum(hits.components.values()), hits.distances)
    if kind == "euclidean":
        gaps = (frame.set_index("id")["v"][hits.ids] - query[4]) / frame["v"].std(ddof=0)
        np.testing.assert_allclose(hits.components["v"], gaps**2 / hits.distances, rtol=1e-4)


@pytest.mark.parametrize(("labels", "telling"), [("kind", {*"xzu"}), ("strength", {*"xy", "etching"})])
def test_a_projection_names_what_it_has_learned(archive, labels, telling):
    archive.learn(labels, name="mine", without=["lot", "kind" if labels != "kind" else "strength"])
    for query in ("r0", [1.0, 0, 0, 0, 0]):
        hits = archive.nearest(query, 240, metric="mine", explain=True)
        np.testing.assert_allclose(sum(hits.components.values()), hits.distances)
        assert not {"geodesic", "discriminant", "kernel_discriminant"} & {*hits.components}
        assert sum(hits.components[name].sum() for name in telling) > 0.7 * hits.distances.sum()


@pytest.mark.parametrize("compare", ["peaks", "values"])
def test_curves_are_split_by_x(make, tmp_path, compare):
    x, random = np.arange(400, 1601, 4.0), np.random.default_rng(0)

    def peak(centre):
        return np.exp(-(((x - centre) / 12) ** 2))

    spectra = {
        f"s{n}": peak(550) * random.uniform(0.9, 1.1) + peak(850) + 0.5 * peak(1450) for n in range(12)
    }
    pd.DataFrame({"wavenumber (cm-1)": x, **spectra}).to_csv(tmp_path / "library.csv", index=False)
    archive = make(tmp_path / "library.csv", None, curves=True, compare=compare)
    archive.index()
    query = [x, spectra["s0"] + peak(1150)]
    hits = archive.nearest(query, 3, explain=True)
    assert next(iter(hits.components)).startswith("1100 to 1200 ")
    np.testing.assert_allclose(sum(hits.components.values()), hits.distances)
    part = archive.nearest(query, 3, explain=True, range=(400, 1000))
    assert max(float(name.split()[2]) for name in part.components if " to " in name) == 1000
    np.testing.assert_allclose(sum(part.components.values()), part.distances)


def test_images_are_split_by_feature_group(make, tmp_path):
    for number in range(6):
        write_stripes(tmp_path / "images" / f"{number}.png", number)
    hits = make(tmp_path / "images").nearest("0.png", explain=True)
    assert "texture" in hits.components
    np.testing.assert_allclose(sum(hits.components.values()), hits.distances)


def test_a_wide_table_prints_its_largest_parts(make):
    hits = make(pd.DataFrame(np.random.default_rng(0).normal(size=(50, 40))).add_prefix("c")).nearest(
        "0", explain=True
    )
    assert (len(hits.components), hits.columns[-1], len(hits.columns)) == (40, "(others)", 23)
    np.testing.assert_allclose(hits.to_pandas().iloc[:, 3:].sum(axis=1), hits.distances)
