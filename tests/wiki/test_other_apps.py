"""Notion's and Obsidian's exports, and the Markdown that they write."""

import html
import re
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from myapp.wiki.archive.notation import escaped, table
from myapp.wiki.markdown import read_markdown
from tests.support.pages import add_page, limit_page, outline
from tests.support.wiki_zips import by_title, send, zipped

HOME, STEPS, HELP, TASKS, LOGO, GONE = (digit * 32 for digit in "123456")


def shown(ws, page):
    return ws.web(ws.viewer).get(f"/wiki/{page['id']}").text


def notion_export(home_folder, tasks_folder):
    def link(name):
        return quote(f"{home_folder}/{name}", safe="/()#")

    return {
        f"Home {HOME}.md": (
            "# Home: a/b\n\n<aside>\n💡 Read this **first**.\n\n</aside>\n\n"
            f"[Steps]({link(f'Steps (cut {STEPS}.md')})\n\n[#help]({link(f'#help {HELP}.md')})\n\n"
            f"![Map]({link('map.png')})\n\n[Tasks]({link(f'Tasks {TASKS}.csv')})\n\n"
            f"[Again](https://www.notion.so/Steps-{STEPS}?pvs=21) [Old](https://www.notion.so/{GONE})"
        ),
        f"{home_folder}/Steps (cut {STEPS}.md": "# Steps (cut short)\n\n# Before\n\n# After\n",
        f"{home_folder}/#help {HELP}.md": "# #help\n\n```\n<aside>\n```\n",
        f"{home_folder}/map.png": b"png",
        f"{home_folder}/Tasks {TASKS}.csv": "Name\nLogo\n",
        f"{home_folder}/Tasks {TASKS}_all.csv": (
            f'\ufeffName,Note,See\nLogo,"a|b\n*c*",Help (%23help%20{HELP}.md)\nSite,,\n'
        ),
        f"{home_folder}/{tasks_folder}/Logo {LOGO}.md": "# Logo\n\nNote: a",
    }


@pytest.mark.parametrize(
    "export",
    [
        lambda: notion_export(f"Home {HOME}", f"Tasks {TASKS}"),
        lambda: notion_export("Home", "Tasks 4444-4444"),
        lambda: {"Export-Part-1.zip": zipped(notion_export("Home", "Tasks"))},
    ],
)
@pytest.mark.one_database
def test_a_notion_export_keeps_titles_order_links_and_databases(ws, export):
    report = send(ws, zipped(export())).text
    assert [path.removeprefix("Home: a/b") for path in outline(ws)] == [
        *("", "/Steps (cut short)", "/#help", "/Tasks", "/Tasks/Logo")
    ]
    pages = by_title(ws)
    ids = {title: page["id"] for title, page in pages.items()}
    links = re.findall(r"\]\(/wiki/(pag_\w+)\)", pages["Home: a/b"]["content"])
    assert links == [ids[title] for title in ("Steps (cut short)", "#help", "Tasks")] + links[:1]
    home = shown(ws, pages["Home: a/b"])
    assert '<blockquote class="callout">\n<p>💡 Read this <strong>first</strong>.</p>' in home
    assert 'src="/wiki/files/fil_' in home
    assert pages["#help"]["content"] == "```\n<aside>\n```\n"
    tasks = shown(ws, pages["Tasks"])
    assert "<td>a|b *c*</td>" in tasks
    assert "<td>Site</td>" in tasks
    assert all(f'<td><a href="/wiki/{ids[title]}"' in tasks for title in ("Logo", "#help"))
    download = re.search(r"\[Tasks.csv\]\((.*)\)", pages["Tasks"]["content"])[1]
    assert b"Site" in ws.web(ws.viewer).get(download, buffered=True).data
    assert "Imported 5 pages and 2 files." in report
    assert "not in the zip: 1" in report
    assert GONE in report
    assert "no page links to" not in report


@pytest.mark.one_database
def test_a_link_that_starts_with_a_hash_is_a_file_or_a_heading(ws):
    folder = f"#help%20{HELP}"
    text = f"[Steps]({folder}/Steps%20{STEPS}.md) ![]({folder}/map.png) [Up](#v1.2) [Or](#a/b)"
    files = {f"#help {HELP}.md": text, f"#help {HELP}/map.png": b"png"}
    send(ws, zipped(files | {f"#help {HELP}/Steps {STEPS}.md": "One"}))
    pages = by_title(ws)
    found = re.findall(r"\]\(([^)]*)\)", pages["#help"]["content"])
    assert found[0] == f"/wiki/{pages['Steps']['id']}"
    assert found[1].startswith("/wiki/files/fil_")
    assert found[2:] == ["#v1.2", "#a/b"]


@pytest.mark.one_database
def test_limits_hold_inside_nested_zips(ws):
    half = zipped({f"{n}.bin": bytes(2**20) for n in range(101)})
    other = zipped({f"{n}.dat": bytes(2**20) for n in range(101)})
    assert send(ws, zipped({"1.zip": half, "2.zip": other})).status_code == 413
    assert "unsafe path" in send(ws, zipped({"1.zip": zipped({"../a.md": "x"})})).text
    twice = zipped({"1.zip": zipped({"2.zip": zipped({"a.md": "x"})})})
    assert "no Markdown files" in send(ws, twice).text


@pytest.mark.one_database
def test_a_database_too_large_for_a_page_comes_as_a_file(ws):
    report = send(ws, zipped({f"Big {TASKS}.csv": "Name\n" + "A long enough row\n" * 70_000})).text
    assert "too large for a table: 1" in report
    assert by_title(ws)["Big"]["content"].startswith("[Big.csv](/wiki/files/")


def test_a_vault_keeps_its_links_images_and_names(ws):
    files = {
        ".obsidian/app.json": "{}",
        ".trash/Old.md": "x",
        "Home.md": (
            '---\nsee also:\n  - "[[plan|The plan]]"\n---\n'
            "[[Plan#Big Goals|goals]] [[Old/Plan]] [[Later]] `[[Plan]]` ![[a 1.png|300]]\n"
            "![](b.png) ![](Files/c.svg) ![[Plan]] ![[lost.png]] [x](Work/Plan.md#Big%20Goals)"
        ),
        "Work/Plan.md": "# Notes\n## Big Goals",
        "Work/Old/Plan.md": "# Plan\nEarlier",
        "Files/a 1.png": "a",
        "Files/b.png": "b",
        "Files/c.svg": "c",
        "Files/spare.png": "d",
    }
    report = send(ws, zipped({f"Vault/{name}": text for name, text in files.items()})).text
    assert outline(ws) == [
        *("Vault", "Vault/Home", "Vault/Work", "Vault/Work/Old", "Vault/Work/Old/Plan"),
        "Vault/Work/Plan",
    ]
    old, plan = (page["id"] for page in ws.call(ws.member, "wiki_list_pages")["items"][-2:])
    content = by_title(ws)["Home"]["content"].replace(f"/wiki/{plan}", "PLAN")
    assert re.sub(r"/wiki/files/\w+", "FILE", content.replace(f"/wiki/{old}", "OLD")) == (
        "| Property | Value |\n| --- | --- |\n| see also | [The plan](PLAN) |\n\n"
        "[goals](PLAN#big-goals) [Old/Plan](OLD) [[Later]] `[[Plan]]` ![a 1](FILE)\n"
        "![](FILE) [](FILE) [](PLAN) [[lost.png]] [x](PLAN#big-goals)"
    )
    assert re.findall(r"<td>([^<]+)</td>", report) == ["Later", "lost.png"]
    assert re.findall(r"<li>(Vault[^<]+)", report) == [
        *("Vault/Files/spare.png", "Vault/.trash/Old.md")
    ]


@pytest.mark.one_database
def test_files_that_share_a_heading_keep_their_names(ws):
    send(ws, zipped({"Mon.md": "# Log\na", "Tue.md": "# Log\nb", "c.md": "# Own\nc"}))
    assert {title: page["content"] for title, page in by_title(ws).items()} == {
        "Own": "c",
        "Mon": "# Log\na",
        "Tue": "# Log\nb",
    }


def test_a_link_by_title_finds_its_page_once_there_is_one(ws):
    page = add_page(ws, "Home", "[[C++#Set up|see]]")
    web = ws.web(ws.viewer)
    address = re.search(r'href="([^"]*)#h-set-up" class="by-title"', shown(ws, {"id": page}))[1]
    add_page(ws, "C")
    assert "No page is called" in web.get(address, follow_redirects=True).text
    wanted = add_page(ws, "c++")
    assert web.get(address).location == f"/wiki/{wanted}"
    ws.call(ws.member, "wiki_update_page", {"id": wanted, "title": "Compilers"})
    assert web.get(address).location == f"/wiki/{wanted}"
    namesake = add_page(ws, "C++")
    assert web.get(address).location == f"/wiki/{namesake}"
    limit_page(ws, wanted)
    ws.call(ws.member, "wiki_delete_page", {"id": namesake})
    assert "/wiki/search" in web.get(address).location


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a ==b *c*== d", "<p>a <mark>b <em>c</em></mark> d</p>"),
        ("a == b == c, x==1&y==2, \\==a==", "<p>a == b == c, x==1&amp;y==2, ==a==</p>"),
        ("==a *b== c*", "<p>==a <em>b== c</em></p>"),
        ("`==a== [[b]]`", "<p><code>==a== [[b]]</code></p>"),
        (
            "> [!WARNING]",
            '<blockquote class="callout callout-warn"><p class="callout-title">Warning</p></blockquote>',
        ),
        (
            "> [!x]- *A*\n> b",
            '<blockquote class="callout"><p class="callout-title"><em>A</em></p><p>b</p></blockquote>',
        ),
        ("[[1]](/a)", '<p><a href="/a" rel="noopener noreferrer nofollow">[1]</a></p>'),
    ],
)
def test_note_markup(text, expected):
    assert read_markdown(text).html.replace("\n", "") == expected


@given(st.lists(st.sampled_from([*"a1 *_`[]()<>!~|\\&#=", "==", "&amp;", "[["])).map("".join))
def test_a_cell_reads_as_it_was_written(text):
    rendered = read_markdown(table([["Name"], [escaped(text)]])).html
    cell = re.search(r"<td>(.*)</td>", rendered)[1]
    assert html.unescape(cell) == " ".join(text.split())
