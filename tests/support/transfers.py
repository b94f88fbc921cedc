"""Files to import, and the command and the pages that import them."""

import io
import zipfile
from contextlib import contextmanager

import xlsxwriter

from myapp.core.util import codec
from tests.support.html_forms import own_form_values
from tests.support.statements import on_each_statement

PII = ["data-models:pii"]


def run_import(ws, content, *options, model="things", name="things.csv"):
    path = ws.settings.data_dir / "incoming" / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return ws.command("import", path, "--model", model, *options)


@contextmanager
def statements_of_commands():
    """A command has an engine of its own, which `ws.queries` does not hear."""
    seen = []
    with on_each_statement(lambda sql, _parameters: seen.append(sql)):
        yield seen


def imported(ws, content, *options, model="things", **file):
    """Import, which must succeed, and return all the model's records."""
    result = run_import(ws, content, *options, model=model, **file)
    assert result.exit_code == 0, result.output
    return stored(ws, model)


def refusal(ws, content, *options, **file):
    """Import, which must fail in one line, and return that line."""
    result = run_import(ws, content, *options, **file)
    assert result.exit_code == 1, result.output
    (line,) = result.stderr.splitlines()
    return line


def exported(ws, model="things", *options):
    result = ws.command("export", model, *options)
    assert result.exit_code == 0, result.stderr
    return result.stdout_bytes


def stored(ws, model="things"):
    return codec.loads(exported(ws, model, "--format", "json"))


def fields_of(ws, model="things"):
    items = ws.call(ws.admin, "monark_list_model_fields", {"key": model})["items"]
    return {field["key"]: field for field in items}


def model_keys(ws):
    return [model["key"] for model in ws.call(ws.admin, "monark_list_models")["items"]]


def workbook(**sheets):
    """Each sheet is its rows, or a dict of values by cell name."""
    file = io.BytesIO()
    options = {"in_memory": True, "default_date_format": "yyyy-mm-dd hh:mm"}
    with xlsxwriter.Workbook(file, options) as book:
        for name, content in sheets.items():
            sheet = book.add_worksheet(name)
            if isinstance(content, dict):
                for cell, value in content.items():
                    sheet.write(cell, *(value if isinstance(value, tuple) else [value]))
            else:
                for number, row in enumerate(content):
                    sheet.write_row(number, 0, row)
    return file.getvalue()


def upload(ws, browser, content, model=None, name="things.csv"):
    """Send a file from the browser and let it be read. Returns the address of its page."""
    file = (io.BytesIO(content.encode() if isinstance(content, str) else content), name)
    response = browser.post(f"/data/{model or '-'}/import", data={"file": file})
    assert response.status_code == 302, response.text
    ws.run_jobs()
    return response.location


def submit(browser, address, **changes):
    """Send the preview's form as a browser would, with some values changed."""
    values = own_form_values(browser.get(address).text, address)
    sent = {name: value for name, value in (values | changes).items() if value is not None}
    return browser.post(address, data=sent)


def import_in_browser(ws, user, content, model=None, **changes):
    """The whole way. Returns the last page."""
    browser = ws.web(user)
    address = upload(ws, browser, content, model)
    response = submit(browser, address, **changes)
    if response.status_code == 302:
        ws.run_jobs()
        if "Import: " in browser.get(address).text:  # It has counted the changes first.
            submit(browser, address)
            ws.run_jobs()
        return browser.get(address)
    return response


def run_import_of(ws, files, *options):
    """Several files, given as their contents by name."""
    folder = ws.settings.data_dir / "incoming"
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return ws.command("import", *(folder / name for name in files), *options)


def zip_of(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


# A small shop, in the shape of a database's export. Each links to what stands below it.
SHOP = {
    "order-lines.csv": "orderID,productID,quantity\n101,1,2\n101,2,1\n102,1,2\n103,3,1\n",
    "orders.csv": "orderID,customerID,shipVia,note\n101,AC,1,NULL\n102,AC,2,NULL\n103,BO,1,x\n",
    "customers.csv": "customerID,companyName,staffID\nAC,Acme,2\nBO,Bolt,NULL\n",
    "staff.csv": "staffID,firstName,lastName,title,reportsTo\n1,Ann,Ek,Rep,2\n2,Bo,Li,Boss,NULL\n",
    "products.csv": "productID,productName,price\n1,Nut,0.50\n2,Pin,1.25\n3,Cog,3.00\n",
    "shippers.csv": "shipperID,companyName\n1,Quick\n2,Slow\n",
}
