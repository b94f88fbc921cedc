"""A field that holds several files, and the thumbnails of images."""

import io
import json

import pytest
from PIL import Image
from playwright.sync_api import expect

from myapp.core.errors import Invalid
from tests.support.accessibility import assert_usable
from tests.support.deals import add_record, make_model, read_record, set_rule
from tests.support.record_pages import path_of, submit
from tests.support.rollups import change_field

FIELDS = [{"key": "name"}, {"key": "photos", "type": "file", "multiple": True}]


@pytest.fixture
def web(ws):
    make_model(ws, fields=FIELDS)
    return ws.web(ws.member)


@pytest.fixture
def record(ws, web):
    return add_record(ws, name="House")


def image(kind="PNG", size=(300, 150), mode="RGB", **options):
    written = io.BytesIO()
    Image.new(mode, size, "teal").save(written, kind, **options)
    return written.getvalue()


def upload(web, name, content=b"words"):
    return web.post("/data/-/files", data={"file": (io.BytesIO(content), name)}).json["id"]


def attach(web, record, *files):
    assert submit(web, path_of(record), photos=list(files)).status_code == 302


def photos(ws, record):
    return read_record(ws, record)["data"]["photos"]


def thumbnail(web, file):
    with web.get(f"/data/-/files/{file}/thumbnail") as sent:
        return Image.open(io.BytesIO(sent.data)) if sent.status_code == 200 else sent.status_code


def test_files_keep_their_order_at_every_door(ws, web, record):
    files = [upload(web, name) for name in ("b.txt", "a.txt")]
    attach(web, record, *files)
    assert photos(ws, record) == files
    assert "b.txt; a.txt" in web.get("/data/deals/export.csv").text
    assert files[1] in json.dumps(web.get("/data/deals/export.json").json)
    assert ws.call(ws.member, "monark_query", {"sql": "select photos from deals"})["rows"] == [
        [files]
    ]

    foreign, other = upload(ws.web(ws.teammate), "c.txt"), add_record(ws, name="Other")
    for target, sent in ((record, [*files, foreign]), (other, files), (record, list(range(51)))):
        with pytest.raises(Invalid):
            ws.call(
                ws.member, "monark_update_record", {"id": target["id"], "data": {"photos": sent}}
            )

    attach(web, record, files[1])
    change = ws.activity("record.updated")[-1].change_id
    assert web.post("/account/changes/undo", json={"changes": [change]}).json["ok"]
    assert photos(ws, record) == files

    ws.call(ws.member, "monark_merge_records", {"keep": other["id"], "merge": [record["id"]]})
    assert list(read_record(ws, other)["labels"].values()) == ["b.txt", "a.txt"]


def test_a_restored_backup_has_every_file(ws, web, record, new_workspace, tmp_path):
    contents = {upload(web, f"{text}.txt", text.encode()): text for text in ("b", "a")}
    attach(web, record, *contents)
    assert ws.command("backup", tmp_path / "all.zip").exit_code == 0
    fresh = new_workspace(cast=False)
    assert fresh.command("restore", tmp_path / "all.zip").exit_code == 0
    fresh.admin = ws.admin
    assert photos(fresh, record) == list(contents)
    for file, text in contents.items():
        with fresh.web(ws.member).get(f"/data/-/files/{file}") as sent:
            assert sent.text == text


def test_a_field_changes_between_one_file_and_several_and_loses_none(ws, web, record):
    files = [upload(web, name) for name in ("a.txt", "b.txt")]
    attach(web, record, *files)
    with pytest.raises(Invalid, match="several files"):
        change_field(ws, "deals", "photos", multiple=False)
    attach(web, record, files[0])
    change_field(ws, "deals", "photos", multiple=False)
    assert photos(ws, record) == files[0]
    with pytest.raises(Invalid, match="at most 1 file"):
        ws.call(ws.member, "monark_update_record", {"id": record["id"], "data": {"photos": files}})
    page = web.post(f"{path_of(record)}/revert", data={"version": 2}, follow_redirects=True)
    assert "had several then" in page.text and "a.txt; b.txt" in page.text

    settings = {"label": "Photos", "key": "photos", "multiple": "y"}
    ws.web(ws.admin).post("/data/deals/settings/fields/photos", data=settings)
    assert photos(ws, record) == files[:1]
    web.post(f"{path_of(record)}/revert", data={"version": 2})
    assert photos(ws, record) == files
    with pytest.raises(Invalid):
        change_field(ws, "deals", "name", multiple=True)


def test_a_thumbnail_is_as_visible_as_its_file_and_is_erased_with_it(ws, web, record):
    turned = Image.Exif()
    turned[0x0112], turned[0x010F] = 6, "A camera"
    file = upload(web, "a.jpg", image("JPEG", exif=turned))
    assert thumbnail(web, file) == 404
    attach(web, record, file)
    small = thumbnail(ws.web(ws.viewer), file)
    assert small.size == (64, 128) and not small.getexif()
    change_field(ws, "deals", "photos", personal=True)
    assert thumbnail(ws.web(ws.viewer), file) == 404 and thumbnail(web, file).format == "JPEG"
    set_rule(ws, "member", [{"field": "name", "value": "Another"}])
    assert thumbnail(web, file) == 404

    assert len(list(ws.settings.data_dir.rglob(f"{file}*"))) == 2
    ws.call(ws.admin, "monark_delete_record", {"id": record["id"], "hard": True})
    assert not list(ws.settings.data_dir.rglob(f"{file}*"))


@pytest.mark.one_database
def test_only_sound_images_of_a_bounded_size_get_a_thumbnail(web, record):
    sound = {
        "clear.png": image(mode="RGBA"),
        "palette.gif": image("GIF"),
        "named wrongly.png": image("WEBP"),
        "print.jpg": image("JPEG", mode="CMYK"),
        "large.jpg": image("JPEG", (5000, 4000), "L"),
    }
    others = {
        "empty.png": b"",
        "cut.png": image()[:-200],
        "huge.png": image(size=(5000, 4000), mode="1"),
        "other format.png": image("TIFF"),
        "drawing.svg": b"<svg xmlns='http://www.w3.org/2000/svg'/>",
    }
    files = {name: upload(web, name, content) for name, content in (sound | others).items()}
    attach(web, record, *files.values())
    assert [name for name, file in files.items() if thumbnail(web, file) != 404] == list(sound)


def test_files_are_chosen_together_and_shown_in_the_table(ws, record, open_page):
    page = open_page(ws.member, path_of(record))
    chosen = {"front.png": image(), "broken.png": b"no", "deed.pdf": b"%PDF"}
    page.get_by_label("Photos").set_input_files(
        [{"name": name, "mimeType": "text/plain", "buffer": one} for name, one in chosen.items()]
    )
    expect(page.locator(".chip")).to_have_text(list(chosen))
    page.get_by_role("button", name="Save").first.click()
    expect(page.locator(".chip img")).to_have_count(1)
    expect(page.locator(".chip img")).to_have_js_property("naturalWidth", 128)
    assert_usable(page)

    page.goto("/data/deals")
    expect(page.locator(".attachment img").first).to_have_js_property("naturalWidth", 128)
    assert_usable(page)
    page.locator("#records th").focus()
    for key in ("ArrowRight", "Enter"):
        page.keyboard.press(key)
    page.get_by_role("button", name="Remove broken.png").click()
    page.locator("h1").click()
    expect(page.locator(".attachment")).to_have_text(["front.png", "deed.pdf"])
    page.locator('#records [tabindex="0"]').press("Control+z")
    expect(page.locator(".attachment")).to_have_text(list(chosen))
