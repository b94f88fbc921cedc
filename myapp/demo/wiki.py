"""The sample company's handbook."""

from myapp.data.operations.reads import list_records
from myapp.demo.company import Team
from myapp.wiki.operations.edits import save_page, write_page
from myapp.wiki.schemas import Draft

_HANDBOOK = """\
How Sample Coffee Co. works. Everything here is sample text: edit it, move it or delete it.

## Start here

- New to the team? Work through {first_week}.
- Selling to a café or a hotel: {wholesale}.
- On the roaster today: {profiles}.

## Keeping this handbook

Anyone may improve a page. Every version is kept, so nothing can be lost.

> Type `[[` in the editor to link to a page or a record, and paste an image to show it.
"""
_FIRST_WEEK = """\
## Day one

- [x] Collect an apron and a key
- [x] Taste every coffee that is in stock
- [ ] Read {leave}

## By Friday

- [ ] Shadow a roast, using {profiles}
- [ ] Dial in an espresso with the {brewing}
- [ ] Join one delivery round
"""
_LEAVE = """\
## Holidays

Everyone has **25 days** of paid holiday a year. Ask two weeks ahead, so that roasts can be planned.

## Sick days

Tell the team before 8:00. Nobody works with food while ill.

## Expenses

Keep the receipt, and hand it in within 30 days. Anything over 200 USD needs a yes beforehand.
"""
_PROFILES = """\
Warm the roaster up for 30 minutes before the first batch. A batch is 12 kg of green coffee.

## Profiles

| Roast | Charge | First crack | Drop | Total time |
| --- | ---: | ---: | ---: | ---: |
| Light | 190 °C | 8:30 | 204 °C | 10:00 |
| Medium | 195 °C | 8:45 | 213 °C | 11:15 |
| Dark | 200 °C | 9:00 | 224 °C | 12:30 |

## Labels

Each bag carries its batch code:

```
<product>-<year><day of the year>-<batch>
HOUSE-27014-3
```

## After the last batch

1. Empty the chaff collector.
2. Let the drum turn until it is under 60 °C.
3. Update the stock of {product}, and of whatever else was roasted.
"""
_BREWING = """\
What we teach wholesale customers.

| Method | Coffee | Water | Time |
| --- | ---: | ---: | ---: |
| Espresso | 18 g | 36 g | 28 s |
| Filter | 60 g | 1 l | 4 min |
| Cold brew | 100 g | 1 l | 16 h |

If an espresso tastes sour, grind finer. If it tastes bitter, grind coarser.
"""
_WHOLESALE = """\
## From lead to contract

1. Add the customer, and a deal at the stage *Lead*.
2. Send samples, then book a tasting. Bring the {brewing}.
3. Send a proposal within two days of the tasting.

## Discounts

| Each month | Discount |
| --- | ---: |
| From 20 kg | 5% |
| From 50 kg | 10% |

## Refunds

We replace or refund any bag within 14 days of delivery. A good account to learn from is {customer}.
"""


def seed(team: Team) -> None:
    admin = team.as_person(team.admin)
    links = {
        name: f"[](/data/{key}/{list_records(admin, {'key': key, 'search': words}).items[0]['id']})"
        for name, key, words in (
            ("product", "products", "House Blend"),
            ("customer", "customers", "Lakeside"),
        )
    }
    # Name, parent, icon, title, author and text.
    outline = [
        ("handbook", None, "⚓", "Handbook", team.admin, _HANDBOOK),
        ("first_week", "handbook", "✏️", "Your first week", team.admin, _FIRST_WEEK),
        ("leave", "handbook", "☀️", "Leave and expenses", team.admin, _LEAVE),
        ("roastery", None, "♨️", "Roastery", team.roaster, "How we roast, pack and brew."),
        ("profiles", "roastery", "⚙️", "Roast profiles", team.roaster, _PROFILES),
        ("brewing", "roastery", "☕", "Brew guide", team.roaster, _BREWING),
        ("wholesale", None, "☎️", "Wholesale playbook", team.sales, _WHOLESALE),
    ]
    ids: dict[str | None, str] = {}
    for name, parent, icon, title, author, _ in outline:
        page = write_page(team.as_person(author), ids.get(parent), Draft(title=title, icon=icon))
        ids[name], links[name] = page.id, f"[{title}]({page.path})"
    # The pages link to each other, so their text is written once they all have an address.
    for name, _, icon, title, author, text in reversed(outline):
        draft = Draft(title=title, icon=icon, content=text.format(**links))
        save_page(team.as_person(author), ids[name], draft, seen_version=1)
