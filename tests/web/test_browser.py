"""The gallery as a user meets it, in headless Chromium."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def drag(page, element, start, end):
    """Between two points, given as shares of the element's size."""
    box = element.bounding_box()
    page.mouse.move(box["x"] + start[0] * box["width"], box["y"] + start[1] * box["height"])
    page.mouse.down()
    page.mouse.move(box["x"] + end[0] * box["width"], box["y"] + end[1] * box["height"], steps=2)
    page.mouse.up()


def test_the_grid_has_true_scale_bars_and_filters_that_live_in_the_address(page, images):
    page.goto(images.url)
    first = page.locator(".tile").first
    expect(first.locator("img")).to_have_js_property("naturalWidth", 160)
    expect(first.locator(".scale")).to_have_text("1 µm")
    bar, picture = (first.locator(part).bounding_box()["width"] for part in (".scale", "img"))
    assert bar / picture * 160 * 25 == pytest.approx(1000, rel=0.01)

    page.locator("label.value", has_text="heavy").click()
    expect(page.locator("h1")).to_have_text("8 of 24 items")
    page.get_by_label("max blur").fill("2")
    page.keyboard.press("Enter")
    expect(page.locator(".tile .name")).to_have_text(["02.png", "05.png", "08.png"])
    page.reload()
    expect(page.locator("h1")).to_have_text("3 of 24 items")
    page.go_back()
    expect(page.locator("h1")).to_have_text("8 of 24 items")
    page.get_by_label("SQL condition").fill("no_such_column > 1")
    page.keyboard.press("Enter")
    expect(page.locator(".problem")).to_contain_text("no_such_column")


def test_markup_in_ids_and_values_stays_text(page, images, markup):
    page.goto(images.url)
    page.locator("label.value", has_text=markup).click()
    expect(page.locator(".tile .caption")).to_have_text([re.compile(re.escape(markup))])
    page.locator(".tile").click()
    expect(page.locator("h1")).to_have_text(f"Like {markup} & #?'.png")
    expect(page.locator(".stage img")).to_have_js_property("naturalWidth", 160)
    assert page.locator("img[src=x]").count() == 0


def test_neighbours_two_metrics_overlay_and_region(page, images):
    page.goto(images.url)
    page.locator('[data-id="03.png"]').click()
    expect(page.locator(".hits .name")).to_have_text(images.archive.nearest("03.png", 12).ids)
    page.get_by_label("Compare with").select_option("euclidean")
    straight = images.archive.nearest("03.png", 12, metric="euclidean")
    expect(page.locator(".sides > section:last-child .name")).to_have_text(straight.ids)

    button(page, "Crop and particles").click()
    expect(page.locator(".stage img")).to_have_js_property("naturalHeight", 140)
    expect(page.locator(".subject .hint")).to_contain_text("No particles were measured")
    drag(page, page.locator(".above-bar"), (0.25, 0.25), (0.75, 1.1))
    expect(page).to_have_url(re.compile("region=40%2C30%2C80%2C90"))
    in_region = images.ids("nearest", id="03.png", region="40,30,80,90")
    expect(page.locator(".sides > section:first-child .name")).to_have_text(in_region)


def test_a_feature_group_keeps_its_colour_from_query_to_query(page, images):
    colours = set()
    for number in range(0, 23, 4):
        page.goto(f"{images.url}#/neighbours?id={number:02}.png")
        expect(page.locator(".hits .name")).to_have_text(images.archive.nearest(f"{number:02}.png", 12).ids)
        keys = page.locator(".key").all()
        colours |= {(key.inner_text(), key.locator("i").get_attribute("style")) for key in keys}
    assert len(colours) == len(dict(colours))


def test_a_narrow_window_reaches_every_control(page, images):
    page.set_viewport_size({"width": 400, "height": 800})
    page.goto(images.url)
    expect(button(page, "Search with a file…")).to_be_in_viewport(ratio=1)
    expect(page.locator("#filters")).to_be_hidden()
    button(page, "Filters").click()
    page.locator("label.value", has_text="heavy").click()
    expect(page.locator("h1")).to_have_text("8 of 24 items")


def test_a_dropped_file_is_a_query(page, images, image_folder):
    page.goto(images.url)
    expect(page.locator("h1")).to_have_text("24 items")
    transfer = page.evaluate_handle(
        """(bytes) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([new Uint8Array(bytes)], "new.png"));
            return transfer;
        }""",
        list((image_folder / "15.png").read_bytes()),
    )
    page.dispatch_event("#view", "drop", {"dataTransfer": transfer})
    expect(page.locator("h1")).to_have_text("Like new.png")
    expect(page.locator(".hits .name").first).to_have_text("15.png")

    with page.expect_file_chooser() as chooser:
        button(page, "Search with a file…").click()
    chooser.value.set_files(image_folder.parent / "sheet.csv")
    expect(page.locator("#toast")).to_contain_text("no image")


def test_two_picks_make_a_film_strip(page, images):
    page.goto(images.url)
    for item_id in ("00.png", "11.png"):
        button(page, f"Select {item_id}").click()
    page.get_by_role("link", name="Path between").click()
    route = images.archive.path("00.png", "11.png")
    assert len(route) > 2
    expect(page.locator(".film .name")).to_have_text(route.ids)


def test_the_map_selects_zooms_and_opens_items(page, images):
    page.goto(f"{images.url}#/map?is.grain=fine&dots=1")
    expect(page.locator(".legend")).to_contain_text("coarse")
    page.keyboard.down("Shift")
    drag(page, canvas := page.locator("canvas"), (0.01, 0.01), (0.99, 0.99))
    page.keyboard.up("Shift")
    expect(page.locator("#tray")).to_contain_text("12 selected")
    page.mouse.wheel(0, -200)
    expect(page).to_have_url(re.compile("camera="))

    points = images.json("map")
    page.goto(f"{images.url}#/map?camera={points['x'][5]},{points['y'][5]},40")
    expect(button(page, "Pictures")).to_have_attribute("aria-pressed", "true")
    expect(page.locator(".map")).not_to_have_attribute("aria-busy", "true")
    canvas.hover()
    expect(page.locator(".tip .name")).to_have_text(points["ids"][5])
    canvas.click()
    expect(page.locator("h1")).to_have_text(f"Like {points['ids'][5]}")


def test_teaching_saves_groups_and_shows_what_was_learned(page, serve_copy, image_path):
    served = serve_copy(image_path)
    page.goto(f"{served.url}#/teach")
    groups = {"sharp": range(6), "soft": range(12, 18)}
    for name, numbers in groups.items():
        expect(page.locator("[aria-busy]")).to_have_count(0)
        for number in numbers:
            page.locator(f'[data-id="{number:02}.png"]').click()
        page.get_by_label("New group's name").fill(name)
        button(page, "Create").click()
        expect(page.locator(".group", has_text=name).locator(".member")).to_have_count(6)
    button(page, "Take 00.png out").click()
    expect(page.locator(".member")).to_have_count(11)
    saved = "SELECT my_group, count(*) FROM items GROUP BY 1 ORDER BY 1"
    assert served.archive.sql(saved).fetchall() == [("sharp", 5), ("soft", 6), (None, 13)]

    button(page, "Learn").click()
    learned = page.locator(".sides > section:last-child .name")
    expect(learned).to_have_count(6)
    hits = served.archive.nearest("01.png", 6, metric="taught_my_group")
    expect(learned).to_have_text(hits.ids)
    lesson = served.json("lesson", metric="taught_my_group")
    expect(page.locator(".weights")).to_contain_text(lesson["weights"][0][0])
    expect(page.locator(".scores")).to_contain_text(f"{lesson['after']['map']:.3f}")

    page.locator("label.value", has_text="heavy").click()
    heavy = served.archive.nearest("01.png", 6, metric="taught_my_group", where="etching = 'heavy'")
    expect(learned).to_have_text(heavy.ids)

    page.goto(f"{served.url}#/teach?column=grain")
    expect(page.get_by_label("Hold out by")).to_contain_text("blur")
    page.locator('.sheet [data-id="00.png"]').click()
    button(page, "Add to coarse").click()
    expect(page.locator("dialog")).to_contain_text("already has a column 'grain'")
    button(page, "Cancel").click()
    expect(button(page, "Add to coarse")).to_be_enabled()
    assert served.json("item", id="00.png")["values"]["grain"] == "fine"


def test_sql_shows_thumbnails_and_downloads(page, images):
    page.goto(f"{images.url}#/sql")
    for example in ("Neighbours", "Farthest", "Closest pairs", "Columns"):
        with page.expect_response("**/api/sql?*") as response:
            button(page, example).click()
        assert response.value.json()["rows"]
    expect(page.locator("thead")).to_contain_text("column_name")
    page.get_by_label("SQL", exact=True).fill("SELECT id, blur FROM items ORDER BY blur LIMIT 2")
    page.keyboard.press("Control+Enter")
    expect(page.locator("td img")).to_have_count(2)
    page.reload()
    with page.expect_download() as download:
        button(page, "Download CSV").click()
    assert Path(download.value.path()).read_text() == "id,blur\n00.png,1.0\n01.png,1.125\n"
    button(page, "As a grid").click()
    expect(page.locator(".tile .caption")).to_have_text(["blur 1", "blur 1.125"])


def test_an_emptied_archive_says_so(page, serve_copy, curve_path):
    served = serve_copy(curve_path)
    served.archive.remove(where="true")
    page.goto(f"{served.url}#/map")
    expect(page.locator(".problem")).to_contain_text("no items")


def test_curves_show_as_plots(page, curves):
    page.goto(curves.url)
    page.locator('[data-id="4"]').click()
    expect(page.locator(".hits .name")).to_have_text(curves.archive.nearest("4", 12).ids)
    expect(page.locator(".hits img").first).to_have_js_property("naturalWidth", 320)


def test_100000_rows_scroll_with_few_elements(page, table):
    page.goto(table.url)
    expect(page.locator("h1")).to_have_text("100,000 items")
    expect(page.locator('[data-id="0"]')).to_be_in_viewport()
    page.locator(".scroller").evaluate("(element) => (element.scrollTop = element.scrollHeight)")
    expect(page.locator('[data-id="99999"]')).to_be_in_viewport()
    assert page.locator(".row").count() < 50
    expect(page).to_have_url(re.compile("at=999"))
    page.reload()
    page.locator('[data-id="99990"]').click()
    expect(page.locator(".rows a.name")).to_have_text(table.archive.nearest("99990", 12).ids)


def test_a_contact_sheet_opens_on_its_own(page, images, tmp_path):
    html = images.archive.contact_sheet("00.png", images.archive.nearest("00.png", 23))
    (path := tmp_path / "sheet.html").write_text(html, encoding="utf-8")
    page.goto(path.as_uri())
    assert page.evaluate("[...document.images].map((image) => image.naturalWidth)") == [160] * 24


def test_a_million_tiles_scroll_to_the_last(page, curves):
    """Taller than a browser lets an element be. The server's list is mocked."""

    def answer(route):
        offset = int(re.search(r"offset=(\d+)", route.request.url)[1])
        cards = [{"id": f"n{number}", "values": {}} for number in range(offset, offset + 120)]
        route.fulfill(json={"total": 1_000_000, "items": cards})

    page.route("**/api/items?*", answer)
    page.goto(curves.url)
    expect(page.locator('[data-id="n0"]')).to_be_in_viewport()
    page.locator(".scroller").evaluate("(element) => (element.scrollTop = element.scrollHeight)")
    expect(page.locator('[data-id="n999999"]')).to_be_in_viewport(ratio=0.9)
    assert page.locator(".tile").count() < 50
