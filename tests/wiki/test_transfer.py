import html
from io import BytesIO
from zipfile import ZipFile, ZipInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from myapp.wiki.archive.front_matter import PageFile, read_page_file
from tests.support.pages import add_many, add_page, outline
from tests.support.wiki_zips import by_title, send, zipped


def export(ws, query=""):
    with ws.web(ws.viewer).get(f"/wiki/export{query}") as response:
        return response.data


def test_an_export_imports_as_the_same_tree(ws):
    image = ws.web(ws.member).post("/wiki/files", data={"file": (BytesIO(b"png"), "a (1).png")})
    top = add_page(ws, "Q: what/why?", "# Own heading\n\n---\n")
    ws.call(ws.member, "wiki_update_page", {"id": top, "icon": "📘"})
    zebra = add_page(ws, "Zebra (old)", under=top)
    for title in ("index", "..", "Same", "same", "Same (2)", "CON", ".hidden"):
        add_page(ws, title, under=top)
    add_page(ws, "Links", f"[z](/wiki/{zebra}#a) ![i]({image.json['path']}) `[](/wiki/{zebra})`")
    ws.call(ws.member, "wiki_delete_page", {"id": add_page(ws, "Deleted")})
    before, data = outline(ws), export(ws)

    archive = ZipFile(BytesIO(data))
    assert "Q- what-why-/Zebra (old).md" in archive.namelist()
    assert "[z](Q-%20what-why-/Zebra%20%28old%29.md#a)" in archive.read("Links.md").decode()
    assert "Imported 10 pages" in send(ws, data).text
    assert outline(ws) == before * 2
    pages = by_title(ws)
    assert (pages["Q: what/why?"]["icon"], pages["Q: what/why?"]["content"]) == (
        "📘",
        "# Own heading\n\n---\n",
    )
    link, picture, code = pages["Links"]["content"].split()
    assert link == f"[z](/wiki/{pages['Zebra (old)']['id']}#a)"
    assert code == f"`[](/wiki/{zebra})`"
    assert ws.web(ws.viewer).get(picture[5:-1], buffered=True).data == b"png"
    assert ZipFile(BytesIO(export(ws, f"?page={zebra}"))).namelist() == ["Zebra (old).md"]


def test_a_deep_tree_survives_the_round_trip(ws):
    add_many(ws, 200, nested=True)
    before = outline(ws)
    send(ws, export(ws))
    assert outline(ws) == before * 2


def test_files_as_other_tools_save_them_import_cleanly(ws):
    parent = add_page(ws, "Imported")
    files = {
        "docs\\README.MD": "\ufeff# Manual\r\n\r\nSee [ten](<10 ten.md>).\r\n",
        "docs/10 ten.md": "Größere Bestellungen für Cafés müssen früher kommen.".encode("cp1252"),
        "docs/2 two.markdown": "Zwei Löffel".encode("utf-16"),
        "docs/deep/er/empty.md": "",
        "./tagged.md": "---\ntitle: 'It''s tagged'\ntags: [a]\n---\nBody",
        "docs/unused.pdf": "x",
        "__MACOSX/docs/._README.MD": b"\0\5",
        ".obsidian/notes.md": "x",
    }
    response = send(ws, zipped(files), f"?parent={parent}")
    assert "<li>docs/unused.pdf</li>" in response.text
    assert "<li>docs/10 ten.md, read as windows-125" in response.text
    assert [path.removeprefix("Imported/") for path in outline(ws)[1:]] == [
        *("Manual", "Manual/2 two", "Manual/10 ten"),
        *("Manual/deep", "Manual/deep/er", "Manual/deep/er/empty", "It's tagged"),
    ]
    pages = by_title(ws)
    assert pages["Manual"]["content"] == f"See [ten](/wiki/{pages['10 ten']['id']}).\n"
    assert pages["10 ten"]["content"].startswith("Größere Bestellungen für Cafés")
    assert pages["2 two"]["content"] == "Zwei Löffel"
    assert (
        pages["It's tagged"]["content"]
        == "| Property | Value |\n| --- | --- |\n| tags | a |\n\nBody"
    )
    assert ws.call(ws.viewer, "wiki_search", {"query": "loffel"})["items"][0]["title"] == "2 two"


def symbolic_link():
    entry = ZipInfo("link.md")
    entry.external_attr = 0o120777 << 16
    return entry


@pytest.mark.parametrize(
    ("files", "status", "message"),
    [
        (lambda: {"../out.md": "x"}, 400, "unsafe path"),
        (lambda: {"a\\..\\..\\out.md": "x"}, 400, "unsafe path"),
        (lambda: {"/out.md": "x"}, 400, "unsafe path"),
        (lambda: {"C:\\out.md": "x"}, 400, "unsafe path"),
        (lambda: {symbolic_link(): "target"}, 400, "unsafe path"),
        (lambda: {"big.md": "x" * (2**20 + 1)}, 200, "“big.md”: A page may hold at most 1 MB"),
        (lambda: {f"{n}.bin": bytes(2**20) for n in range(201)}, 413, "at most 200 MB"),
        (lambda: {"a/" * 600 + "deep.md": "x"}, 413, "500 levels"),
        (
            lambda: {"binary.md": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256))},
            200,
            "Nothing was imported. “binary.md”",
        ),
    ],
)
@pytest.mark.one_database
def test_a_bad_zip_changes_nothing(ws, files, status, message):
    response = send(ws, zipped({"a fine page.md": "Text", **files()}))
    assert response.status_code == status
    assert message in html.unescape(response.text)
    assert outline(ws) == []
    assert not list(ws.settings.data_dir.glob("files/*"))


def test_an_import_is_a_job_that_only_its_sender_follows(ws):
    def start(count):
        form = {"file": (BytesIO(zipped({f"{n}.md": "Text" for n in range(count)})), "wiki.zip")}
        with ws.queries() as statements:
            return web.post("/wiki/import", data=form).location, len(statements)

    web = ws.web(ws.member)
    web.get("/wiki/import")
    (address, for_one), (_, for_many) = start(1), start(120)
    assert for_one == for_many
    assert outline(ws) == []
    assert "It goes on if you leave" in web.get(address).text
    assert web.get(f"{address}/progress").json["working"]
    assert ws.web(ws.teammate).get(address).status_code == 404
    assert ws.web(ws.teammate).get(f"{address}/progress").status_code == 404
    ws.run_jobs()
    assert not web.get(f"{address}/progress").json["working"]
    assert "Imported 1 page." in web.get(address, follow_redirects=True).text
    assert len(outline(ws)) == 121
    assert not list(ws.settings.data_dir.glob("files/*"))
    with ws.queries() as statements:
        assert len(ZipFile(BytesIO(export(ws))).namelist()) == 121
    assert sum("wiki_revisions" in statement for statement in statements) == 3


def test_an_import_needs_its_permissions_when_it_runs_too(ws):
    form = {"file": (BytesIO(zipped({"page.md": "Text"})), "wiki.zip")}
    assert ws.web(ws.member).post("/wiki/import", data=form).status_code == 302
    ws.set_role("member", "wiki.read")
    ws.run_jobs()
    assert outline(ws) == []


def test_other_refusals(ws):
    good = zipped({"page.md": "Some text, and more text."})
    assert "not a zip file" in send(ws, b"# Markdown").text
    assert "no Markdown files" in send(ws, zipped({"a.txt": "x"})).text
    assert "damaged" in send(ws, good[:40] + b"\xff\xff" + good[42:]).text
    assert send(ws, good, "?parent=pag_gone").status_code == 404
    assert send(ws, good, user=ws.viewer).status_code == 403
    assert outline(ws) == []


TEXT = st.characters(exclude_categories=["Cs"], exclude_characters="\0\r")


@given(
    st.text(TEXT, min_size=1, max_size=40).map(lambda title: " ".join(title.split())).filter(bool),
    st.lists(st.sampled_from(["---\n", "\n", "# A\n", "title: b\n", " "])).map("".join),
)
def test_a_written_file_reads_back_exactly(title, content):
    file = PageFile(title, "📘", 3, content)
    assert read_page_file(file.text(), "name") == file
