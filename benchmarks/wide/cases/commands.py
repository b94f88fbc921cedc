from benchmarks.wide.case import command, set_up
from benchmarks.wide.cases.people import give_second_factor
from benchmarks.wide.cases.schema import ROWS

_ELSEWHERE = {"MONARK_DATA_DIR": "$folder/restored", "MONARK_DATABASE_URL": ""}

COMMANDS = [
    [command("--help", "serve")],
    [command("user add guest@example.com", "Added")],
    [command("user link member@example.com", "/login/")],
    [
        set_up("factor", give_second_factor),
        command("user reset-second-factor $factor"),
    ],
    [command("role set guests --permission wiki.read", "wiki.read")],
    [command("token create member@example.com", "mrk_")],
    [command("call member@example.com monark_whoami", "$member")],
    [command("mcp hide wiki", "data"), command("mcp expose wiki", "wiki")],
    [command("export companies", "Company 0", grows=True)],
    [
        set_up("written", lambda _ws, known: (known["folder"] / "rows.csv").write_bytes(ROWS)),
        command("import $folder/rows.csv --model imported", "1,000"),
    ],
    [command("check", grows=True)],
    [
        command("backup $folder/backup.zip", "Saved", grows=True),
        command("restore $folder/backup.zip", "Restored", data=_ELSEWHERE, grows=True),
    ],
]
