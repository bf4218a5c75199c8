"""The questions that follow a search, in headless Chromium."""

import io
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import lamella
from tests.web.people import button, click, click_twice, drag, drop, link, settled

IDS = [f"{number:02}.png" for number in range(23)]


def test_thumbs_rerank_and_stay_in_the_address(page, images):
    page.goto(f"{images.url}#/neighbours?id=10.png")
    names = page.locator(".hits .name")
    liked = images.archive.nearest("10.png", 12).ids[-1]
    reranked = images.archive.like(["10.png", liked], 12).ids
    click_twice(button(page, f"More like {liked}"), between=lambda: expect(names).to_have_text(reranked))
    click(button(page, f"Less like {reranked[0]}"))
    click(link(page, "Browse"))
    page.reload()
    click(link(page, "Search"))
    expect(names).to_have_text(images.archive.like(["10.png", liked], 12, unlike=reranked[:1]).ids)
    click(button(page, f"Drop the example {reranked[0]}"))
    expect(names).to_have_text(reranked)


def test_a_foreign_file_gets_a_banner_and_a_known_one_a_label(page, images, image_folder):
    Image.fromarray(np.tile(np.arange(160, dtype=np.uint8) % 16 * 16, (120, 1))).save(
        stripes := io.BytesIO(), "PNG"
    )
    page.goto(images.url)
    settled(page)
    drop(
        page, "#view", "drop", {"a.png": stripes.getvalue(), "b.png": (image_folder / "20.png").read_bytes()}
    )
    expect(page.locator(".banner")).to_contain_text("Nothing stored is much like 'a.png'")
    click(link(page, "b.png"))
    expect(page.locator(".hits .name").first).to_have_text("20.png")
    expect(page.locator(".banner")).to_have_count(0)
    page.get_by_label("Predict", exact=True).select_option("grain")
    expect(page.locator(".prediction .key")).to_have_text("coarse")


def test_predictions_and_mended_labels_are_accepted_and_undone(page, workbench):
    truth = {each: "sharp" if at < 12 else "soft" for at, each in enumerate(IDS)}
    given = {each: truth[each] for each in IDS if each not in ("02.png", "20.png")} | {"04.png": "soft"}
    workbench.archive.annotate("focus", given)
    page.goto(f"{workbench.url}#/predict?labels=focus&max.blur=3.6")
    found = workbench.archive.predict(labels="focus", where="blur <= 3.6")
    expect(page.locator(".verdict")).to_contain_text(f"{found.held_out['accuracy']:.3f}")
    for item_id, prediction, confidence in zip(found.ids, found.predictions, found.confidences, strict=True):
        shown = page.locator(f'[data-id="{item_id}"] .finding')
        expect(shown).to_contain_text(f"{prediction}{confidence:.0%}")
        expect(shown.locator("img")).to_have_count(3)
    click(button(page, "Accept these 2"))
    expect(page.locator(".empty")).to_contain_text("left without a label")
    assert workbench.column("focus") == truth | {"04.png": "soft"}

    click(link(page, "Outliers"))
    expect(page.locator(".hits .name")).to_have_text(workbench.archive.outliers(24, where="blur <= 3.6").ids)
    page.get_by_label("Find").select_option("focus")
    click(button(page, "Accept for 04.png"))
    expect(page.locator("dialog")).to_contain_text("'soft' becomes 'sharp'")
    click(button(page, "Replace"))
    expect(button(page, "Accept for 04.png")).to_have_count(0)
    assert workbench.column("focus") == truth
    click(button(page, "Undo"))
    expect(button(page, "Accept for 04.png")).to_have_count(1)


def test_duplicates_show_in_groups_and_the_copies_are_selected(page, lab):
    page.goto(f"{lab.url}#/duplicates?collection=sem")
    expect(page.locator(".empty")).to_contain_text("No item is a copy")
    within = round(float(np.median([hits.distances[0] for hits in lab.archive.nearest_many(IDS[::2], 1)])), 3)
    page.get_by_label("Within").fill(str(within))
    page.keyboard.press("Enter")
    found = lab.archive.duplicates(within=within, collection="sem")
    expect(page.locator(".copies > section").last.locator(".name")).to_have_text(found.groups[-1])
    click(button(page, "Select the copies"))
    expect(page.locator(".selected .name")).to_have_text(found.copies)


def test_a_box_finds_places_as_crops_with_outlines_and_heat_maps(
    page, networks, serve_copy, image_folder, tmp_path
):
    (folder := tmp_path / "few").mkdir()
    for name in IDS[::8]:
        shutil.copy(image_folder / name, folder)
    with lamella.connect(path := folder / "few.duckdb") as archive, ThreadPoolExecutor(1) as executor:
        archive.ingest(folder, databar_px=20, executor=executor)
        archive.index("euclidean", regions=True, executor=executor)
    served = serve_copy(path)
    page.goto(f"{served.url}#/neighbours?id=08.png&k=4")
    drag(page, page.locator(".above-bar"), (0.25, 0.25), (0.5, 0.5))
    places = served.archive.locate("08.png", (40, 30, 40, 30), 4)
    expect(page.locator(".places .name")).to_have_text(places.ids)

    first, box = page.locator(".places .tile").first, tuple(places.boxes[0].tolist())
    whole, outline = (first.locator(part).bounding_box() for part in (".frame", ".outline"))
    drawn = [outline["x"] - whole["x"], outline["y"] - whole["y"], outline["width"], outline["height"]]
    assert np.multiply(drawn, 160 / whole["width"]) == pytest.approx(box, abs=0.5)

    def content(image):
        return served.client.get(first.locator(image).get_attribute("src")).content

    assert content(".crop") == served.archive.crop(places.ids[0], box, side=300).content
    click(button(page, "Heat map of place 1"))
    expect(button(page, "Heat map of place 1")).to_have_attribute("aria-pressed", "true")
    assert content(".frame img") == served.archive.heat_map("08.png", (40, 30, 40, 30), places.ids[0]).content
    click(first.locator(".crop"))
    expect(page.locator(".places .name")).to_have_text(served.archive.locate(places.ids[0], box, 4).ids)
