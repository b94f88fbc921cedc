"""Small files of each kind that the assistant reads."""

import io

from PIL import Image
from xlsxwriter import Workbook


def pdf(*pages, is_locked=False):
    """A page for each text. An empty one is as a scan is: it has no text."""
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ]
    for text in pages:
        lines = " ".join(f"({line}) '" for line in text.splitlines())
        drawing = f"BT /F1 9 Tf 10 TL 40 800 Td {lines} ET"
        objects.append(
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents {len(objects) + 2} 0 R "
            "/Resources << /Font << /F1 3 0 R >> >> >>"
        )
        objects.append(f"<< /Length {len(drawing)} >>\nstream\n{drawing}\nendstream")
    body, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    lock = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'1' * 64}> /U <{'2' * 64}> >>"
    size = len(objects) + 1
    trailer = f"<< /Size {size} /Root 1 0 R /ID [<01> <01>] {lock * is_locked} >>"
    return (
        f"{body}xref\n0 {size}\n{table}trailer\n{trailer}\nstartxref\n{len(body)}\n%%EOF".encode()
    )


def png(size=(60, 40), *, is_noisy=False):
    written = io.BytesIO()
    (Image.effect_noise(size, 90) if is_noisy else Image.new("1", size)).save(written, "PNG")
    return written.getvalue()


def xlsx(**sheets):
    written = io.BytesIO()
    with Workbook(written) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return written.getvalue()
