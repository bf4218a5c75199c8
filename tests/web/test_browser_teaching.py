"""Grouping and learning as a user meets them, in headless Chromium."""

import numpy as np
from playwright.sync_api import expect

from tests.web.people import button, click, click_twice, drag, link, settled, visit


def tile(page, number):
    return page.locator(f'.sheet [data-id="{number:02}.png"]')


def ids(numbers):
    return [f"{number:02}.png" for number in numbers]


def members(page, name):
    return page.locator(".group", has=page.get_by_role("heading", name=name, exact=True)).locator(".member")


def test_groups_are_made_renamed_deleted_and_brought_back(page, workbench):
    page.goto(f"{workbench.url}#/teach")
    click(tile(page, 1))
    click(tile(page, 5), modifiers=["Shift"])
    expect(page.locator("#tray")).to_contain_text("5 selected")
    page.get_by_label("New group's name").fill("sharp")
    page.get_by_label("in column").fill("kind")  # With no Enter.
    click(button(page, "Create"))
    expect(members(page, "sharp")).to_have_count(5)
    assert workbench.column("kind") == dict.fromkeys(ids(range(1, 6)), "sharp")

    click_twice(
        button(page, "Take 01.png out"), between=lambda: expect(members(page, "sharp")).to_have_count(4)
    )
    click(button(page, "Rename sharp"))
    page.keyboard.type("crisp")
    page.keyboard.press("Enter")
    expect(members(page, "crisp")).to_have_count(4)
    assert workbench.column("kind") == dict.fromkeys(ids(range(2, 6)), "crisp")

    click(button(page, "Delete crisp"))
    click(button(page.locator("dialog"), "Delete"))
    expect(page.locator(".group")).to_have_count(0)
    page.reload()
    click(button(page, "Undo"))
    expect(members(page, "crisp")).to_have_count(4)
    settled(page)
    page.keyboard.press("Control+z")
    click(button(page, "Select the members of sharp"))
    expect(page.locator(".sheet .selected .name")).to_have_text(ids(range(2, 6)))


def test_ctrl_z_takes_back_typing_or_this_views_last_write_and_nothing_else(page, workbench):
    column, name = page.get_by_label("in column"), page.get_by_label("New group's name")

    def create(number, group):
        click(tile(page, number))
        click(name)
        page.keyboard.type(group)
        page.keyboard.press("Enter")

    page.set_viewport_size({"width": 1000, "height": 600})
    page.goto(f"{workbench.url}#/teach")
    column.select_text()
    page.keyboard.type("keyed")
    create(0, "a")
    expect(members(page, "a")).to_be_in_viewport(ratio=1)
    create(1, "b")
    expect(name).to_have_value("")
    page.keyboard.press("Control+z")  # The caret is still in the box.
    expect(page.locator(".group h3")).to_have_text(["a"])
    page.keyboard.press("Control+Shift+z")
    expect(page.locator(".group h3")).to_have_text(["a", "b"])

    page.keyboard.type("x")
    for _ in range(4):
        page.keyboard.press("Control+z")
    expect(name).to_have_value("")
    click(link(page, "SQL"))
    page.keyboard.press("Control+z")
    click(link(page, "Teach"))
    settled(page)
    assert workbench.column("keyed") == {"00.png": "a", "01.png": "b"}

    held = []
    page.route("**/api/assign", lambda route: held.append(route))
    with page.expect_request("**/api/assign"):
        create(2, "c")
    click(page.locator("h1"))
    for _ in range(2):
        page.keyboard.press("Control+z")
    held[0].continue_()
    expect(page.locator("#toast")).to_contain_text("Undone: Put 01.png in 'b'")
    assert workbench.column("keyed") == {"00.png": "a"}
    expect(column).to_have_value("keyed")

    visit(page, "#/sql?sql=SELECT count(keyed) FROM items; -- labelled")
    expect(page.locator("td")).to_have_text("1")
    click(button(page, "Redo"))
    expect(page.locator("td")).to_have_text("2")


def test_a_lasso_fills_the_chosen_column_and_asks_before_it_takes(page, workbench):
    workbench.archive.annotate("phase", dict.fromkeys(ids(range(0, 23, 2)), "even") | {"01.png": "odd"})
    before, points = workbench.column("phase"), workbench.json("map")
    page.goto(f"{workbench.url}#/teach?column=phase")
    colour = page.locator(".group", has_text="odd").evaluate(
        "(group) => group.style.getPropertyValue('--colour')"
    )
    click(link(page, "Map"))
    swatch = page.locator(".key", has_text="odd").locator("i")
    expect(swatch).to_have_css("background-color", "rgb({}, {}, {})".format(*bytes.fromhex(colour[1:])))

    click(button(page, "Lasso"))
    settled(page)
    # Two opposite quarters of the map, whose box would be all of it.
    quarters = [
        (0.5, 0.001),
        (0.001, 0.001),
        (0.001, 0.5),
        (0.999, 0.5),
        (0.999, 0.999),
        (0.5, 0.999),
        (0.5, 0.002),
    ]
    drag(page, page.locator("canvas"), *quarters)
    inside = np.array(points["ids"])[(np.array(points["x"]) < 0.5) == (np.array(points["y"]) < 0.5)].tolist()
    expect(page.locator("#tray")).to_contain_text(f"{len(inside)} selected")
    click(link(page, "Put in a group"))
    click(button(page, "Add to odd"))
    expect(page.locator("dialog")).to_contain_text(
        f"{sum(before.get(each) == 'even' for each in inside)} in 'even'"
    )
    click(button(page, "Cancel"))
    click(button(page, "Add to odd"))
    click(page.get_by_role("button", name="without a group"))
    expect(page.locator("#tray")).to_have_count(0)
    assert workbench.column("phase") == dict.fromkeys(inside, "odd") | before


def test_typing_and_the_selection_outlast_views_keys_and_reloads(page, workbench):
    page.goto(f"{workbench.url}#/teach?column=draft")
    click(button(page, "Select all"))
    expect(page.locator("#tray")).to_contain_text("24 selected")
    page.get_by_label("New group's name").press_sequentially("half")
    page.keyboard.press("Escape")
    workbench.archive.annotate("outside", {"00.png": "x"})
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.locator("#filters")).to_contain_text("outside")
    page.keyboard.type(" typed")
    click(link(page, "SQL"))
    page.reload()
    click(link(page, "Teach"))
    expect(page.get_by_label("New group's name")).to_have_value("half typed")
    expect(page.locator("#tray")).to_contain_text("24 selected")
    page.keyboard.press("Escape")
    click(button(page, "Select again"))
    expect(page.locator("#tray")).to_contain_text("24 selected")


def test_learn_uses_what_is_shown_and_its_result_is_found_again(page, serve_copy, image_path):
    served, held = serve_copy(image_path), []
    page.goto(f"{served.url}#/teach?column=etching")
    page.get_by_label("Hold out by").select_option("blur")
    click(page.locator("summary", has_text="Leave out"))
    click(page.get_by_label("Leave out grain"))
    click(link(page, "Browse"))
    click(link(page, "Teach"))
    page.route("**/api/learn", lambda route: held.append(route))
    click(button(page, "Learn"))
    click(page.locator("#filters label.value", has_text="heavy"))
    expect(page.locator("h1")).to_have_text("8 of 24 items")
    held[0].continue_()

    learned = page.locator(".sides > section:last-child .name")
    expect(learned).to_have_count(6)
    metric = served.archive.metric("taught_etching")
    assert (metric.options["group"], metric.options["without"]) == ("blur", ["grain"])
    hits = served.archive.nearest("00.png", 6, metric=metric.name, where="etching = 'heavy'")
    expect(learned).to_have_text(hits.ids)
    expect(page.locator(".weights")).to_contain_text(metric.fetchall()[0][0])
    expect(page.locator(".weights")).to_contain_text("the predicted value")
    expect(page.locator(".scores")).to_contain_text(f"{metric.held_out['after']['map']:.3f}")

    click(button(page, "Take 02.png out"))
    expect(page.locator(".lesson")).to_contain_text("out of date")
    page.goto(f"{served.url}#/neighbours?id=00.png&metric=taught_etching")
    expect(page.locator(".banner").first).to_contain_text("1 cleared")
    click(link(page, "Weights"))
    expect(page.locator(".scores")).to_contain_text(f"{metric.held_out['after']['map']:.3f}")
