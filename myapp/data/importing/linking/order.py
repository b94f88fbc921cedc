"""The order in which linked tables are taken."""

from collections.abc import Collection, Mapping


def targets_first(links: Mapping[str, Collection[str]]) -> list[str]:
    """Each after those that it links to. In a circle, the first comes last."""
    ordered, seen = list[str](), set[str]()

    def visit(key: str) -> None:
        if key in links and key not in seen:
            seen.add(key)
            for target in sorted(links[key]):
                visit(target)
            ordered.append(key)

    for key in links:
        visit(key)
    return ordered
