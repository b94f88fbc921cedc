"""The requests, and what a right answer to each holds. Both come from the rows, not from a product."""

import random
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache, partial
from typing import Generic, TypeVar

from benchmarks import shop
from benchmarks.deals import NEW_DEAL, PROJECTS, STAGES, deal
from benchmarks.peer.load import CONNECTIONS, MAX_PROBES, Probe
from benchmarks.peer.product import Deal, Door, Listing, Platform, Product, rpc

P = TypeVar("P", bound=Product, contravariant=True)

# Different requests in a case, where it has anything to vary.
VARIETY = 1000
# Of which this many are compared value by value, before the load.
_COMPARED = 5
_BATCH = 200
_IN_EVERY_DEAL = "@example.com"


@dataclass(frozen=True)
class Trial:
    probes: Sequence[Probe]
    # The part of what was asked for that an answer has. A result for a model stops at 60 kB.
    share: float = 1


@dataclass(frozen=True)
class Case(Generic[P]):
    name: str
    # The ratios to Directus that Monark aims at, on SQLite and on PostgreSQL.
    targets: tuple[float, float]
    trial: Callable[[P], Trial]
    adds_deals: bool = False
    # Sent before each round, so that no total is left in Monark's cache.
    first_adds: Deal | None = None


def reads(rows: int) -> Iterator[Case[Product]]:
    chance = random.Random(1)
    # No other number starts with one of these.
    numbers = [chance.randrange(rows // 10 + 1, rows) for _ in range(VARIETY)]
    listings = {
        "list 25": [Listing()],
        "list 100": [Listing(100)],
        "search, 1% match": [Listing(search=word) for word in chance.sample(PROJECTS, 100)],
        "search, one match": [Listing(search=f"deal {number}") for number in numbers],
    }
    for door, targets in _DOORS:
        yield Case(f"{door} get one", targets, partial(_gets, door, numbers))
        for name, variants in listings.items():
            aims = (50, 50) if "one match" in name else targets
            yield Case(f"{door} {name}", aims, partial(_lists, door, rows, variants))
    # Over MCP, Directus has no totals.
    for name in ("list 25", "search, 1% match"):
        counted = [replace(listing, total=True) for listing in listings[name]]
        yield Case(f"REST {name}, with total", (4, 2), partial(_lists, "REST", rows, counted))
    tools = [Probe(rpc("tools/list"), {"inputSchema": 5})]
    yield Case("MCP tools/list", (3, 2), lambda _product: Trial(tools))


def filters(rows: int, remark: str = "") -> Iterator[Case[Product]]:
    chance = random.Random(2)
    variants = [
        Listing(stage=chance.choice(STAGES), at_least=chance.randrange(40_000, 60_000))
        for _ in range(VARIETY)
    ]
    for door, targets in _DOORS:
        yield Case(
            f"{door} filter and sort{remark}", targets, partial(_lists, door, rows, variants)
        )
    counted = [replace(listing, total=True) for listing in variants]
    name = f"REST filter and sort, with total{remark}"
    yield Case(name, (4, 2), partial(_lists, "REST", rows, counted))


def uncached_totals(rows: int, remark: str) -> Iterator[Case[Product]]:
    """More filters than a round has requests."""
    chance = random.Random(3)
    variants = [
        Listing(stage=chance.choice(STAGES), at_least=at_least, total=True)
        for at_least in chance.sample(range(40_000, 60_000), CONNECTIONS * MAX_PROBES)
    ]
    name = f"REST filter and sort, with a total that is not cached{remark}"
    matches_nothing = NEW_DEAL | {"owner_email": "nobody@example.com"}
    yield Case(name, (4, 2), partial(_lists, "REST", rows, variants), first_adds=matches_nothing)


def aggregates(rows: int) -> Iterator[Case[Platform]]:
    yield Case("REST sum and count by stage", (4, 4), partial(_stage_totals, rows))


def relations(lines: int) -> Iterator[Case[Platform]]:
    for remark, total in (("", False), (", with total", True)):
        name = f"REST filter through two relations{remark}"
        yield Case(name, (4, 4), partial(_lines_by_country, lines, total))


def creates() -> Iterator[Case[Product]]:
    for door, _ in _DOORS:
        yield Case(f"{door} create", (2, 2), partial(new_deals, door), adds_deals=True)


def batches() -> Iterator[Case[Product]]:
    yield Case(f"REST create, in batches of {_BATCH}", (2, 2), _new_batches, adds_deals=True)


def _new_batches(product: Product) -> Trial:
    deals = [_new_deal(number) for number in range(8 * _BATCH)]
    requests = [product.create_all(deals[n : n + _BATCH]) for n in range(0, len(deals), _BATCH)]
    return Trial([Probe(request, {"Benchmark deal": _BATCH}) for request in requests])


def _new_deal(number: int) -> Deal:
    return NEW_DEAL | {"title": f"Benchmark deal {number}.", "amount": 1000.01 + number}


def new_deals(door: Door, product: Product) -> Trial:
    deals = map(_new_deal, range(VARIETY))
    return Trial([Probe(product.create(door, new), {str(new["title"]): 1}) for new in deals])


_DOORS: tuple[tuple[Door, tuple[int, int]], ...] = (("REST", (4, 2)), ("MCP", (3, 2)))


def _gets(door: Door, numbers: Sequence[int], product: Product) -> Trial:
    probes = [Probe(product.get(door, number), {_mark(number): 1}) for number in numbers]
    for probe, number in zip(probes[:_COMPARED], numbers, strict=False):
        _compare(product, probe, [number])
    return Trial(probes)


def _lists(door: Door, rows: int, variants: Sequence[Listing], product: Product) -> Trial:
    probes, share = [], 1.0
    for position, listing in enumerate(variants):
        request, matches = product.listing(door, listing), _matches(rows, listing)
        size = min(len(matches), listing.limit)
        if position < _COMPARED:
            # With no sort, each product has its own order.
            allowed = matches[:size] if listing.stage else matches
            found = _compare(product, Probe(request, {}), allowed, in_order=bool(listing.stage))
            share = found / size if door == "MCP" and size == 100 else 1
        expected = {_IN_EVERY_DEAL: round(size * share)}
        if listing.stage or size == 1:
            expected |= {_mark(matches[0]): 1, _mark(matches[size - 1]): 1}
        elif listing.search:
            expected[listing.search] = size
        if listing.total:  # With the brace after it, or 1000 would be found in 10000.
            expected[f'"{product.total_key}":{len(matches)}}}'] = 1
        probes.append(Probe(request, expected))
    return Trial(probes, share)


def _stage_totals(rows: int, product: Platform) -> Trial:
    request, totals = product.stage_totals(), {}
    for stage in STAGES:
        amounts = [Decimal(str(amount)) for amount, _ in _largest_first(rows, stage)]
        totals[stage] = len(amounts), sum(amounts)
    if product.totals_in(product.send(request)) != totals:
        raise RuntimeError(f"{product.name} gave a wrong answer to {request}")
    # Without the cents, which each product writes in its own way.
    figures = [str(int(figure)) for pair in totals.values() for figure in pair]
    return Trial([Probe(request, Counter([*STAGES, *figures]))])


def _lines_by_country(lines: int, total: bool, product: Platform) -> Trial:
    by_country = defaultdict(set)
    for line in range(lines):
        customer = shop.customer_of(line // shop.LINES_AN_ORDER, lines)
        by_country[shop.country_of(customer)].add(line)
    probes = []
    for country, matches in by_country.items():
        request = product.lines_of(country, total=total)
        if len(matches.intersection(product.lines_in(product.send(request)))) != 25:
            raise RuntimeError(f"{product.name} gave a wrong answer to {request}")
        counted = {f'"{product.total_key}":{len(matches)}}}': 1} if total else {}
        probes.append(Probe(request, {'"qty":': 25} | counted))
    return Trial(probes)


def _compare(product: Product, probe: Probe, allowed: Sequence[int], in_order: bool = True) -> int:
    """Check every value of an answer, and count its records."""
    found = product.deals_in(product.send(probe.request))
    numbers = [int(values["title"].rpartition(" ")[2]) for values in found]
    are_allowed = numbers == list(allowed) if in_order else set(numbers) <= set(allowed)
    if not found or not are_allowed or found != list(map(deal, dict.fromkeys(numbers))):
        raise RuntimeError(f"{product.name} gave a wrong answer to {probe.request}")
    return len(found)


def _matches(rows: int, listing: Listing) -> Sequence[int]:
    if listing.stage:
        ranked = _largest_first(rows, listing.stage)
        end = bisect_right(ranked, -float(listing.at_least), key=lambda pair: -pair[0])
        return _numbers_of(rows, listing.stage)[:end]
    if listing.search in PROJECTS:
        return range(PROJECTS.index(listing.search) or 100, rows + 1, 100)
    return [int(listing.search.split()[1])] if listing.search else range(1, rows + 1)


@cache
def _largest_first(rows: int, stage: str) -> list[tuple[float, int]]:
    numbers = range(STAGES.index(stage) or 5, rows + 1, 5)
    return sorted(((deal(number)["amount"], number) for number in numbers), reverse=True)


@cache
def _numbers_of(rows: int, stage: str) -> list[int]:
    return [number for _, number in _largest_first(rows, stage)]


def _mark(number: int) -> str:
    return f"Call {number}:"
