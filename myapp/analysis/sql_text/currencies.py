"""Which columns of a result are money. Where the statement leaves any doubt, they are plain numbers."""

import re
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from itertools import islice

from myapp.analysis.sql_text.tokens import Token, at, tokens_of
from myapp.core.util.money import currency_code

# What they make of money is money.
_KEEPING = {
    *("sum", "avg", "mean", "min", "max", "median", "quantile_cont", "quantile_disc", "any_value"),
    *("round", "abs", "coalesce", "ifnull", "nullif", "greatest", "least", "cast", "decimal"),
    *("lag", "lead", "first", "last", "first_value", "last_value", "then", "else", "distinct"),
}
_MAX_ALIASES = 200


def currencies_by_name(sql: str, fields: Mapping[str, str | None]) -> dict[str, str | None]:
    """The fields' currencies, and those of the names that the statement gives, with AS or without."""
    known, tokens = dict(fields), tokens_of(sql)
    for end, name in islice(_aliases(tokens, known), _MAX_ALIASES):
        currency = _currency_of(_expression_before(tokens, end), known)
        known[name] = None if _names_another(name, currency) else currency
    return known


def currency_of_column(name: str, known: Mapping[str, str | None]) -> str | None:
    """A column with no alias is named by its expression."""
    return known[name.lower()] if name.lower() in known else _currency_of(tokens_of(name), known)


def _aliases(tokens: list[Token], columns: Container[str | None]) -> Iterator[tuple[int, str]]:
    """Each name that a column is given, and where its expression ends."""
    for index, token in enumerate(tokens):
        if not token.name or at(tokens, index + 1).word not in (",", "from", ";", ""):
            continue
        before = at(tokens, index - 1)
        has_as = before.word == "as"
        follows_value = (
            before.word in (")", "end") or before.kind == "number" or before.name in columns
        )
        end = index - has_as
        is_table = at(tokens, end - 2).word in ("from", "join")
        if (has_as or (follows_value and token.word != "end")) and not is_table:
            yield end, token.name


def _expression_before(tokens: list[Token], end: int) -> list[Token]:
    depth = 0
    for index in range(end - 1, -1, -1):
        word = tokens[index].word
        depth += (word == ")") - (word == "(")
        if depth < 0 or (depth == 0 and word in (",", "select")):
            return tokens[index + 1 : end]
    return []


def _currency_of(expression: list[Token], known: Mapping[str, str | None]) -> str | None:
    tokens, found, is_divided = list(_without_conditions(expression)), set(), False
    for index, token in enumerate(tokens):
        is_divided |= token.word in ("/", "%")
        if token.word in ("<", ">", "=", "<=", ">=", "<>", "!=", "select"):
            return None
        if token.name and at(tokens, index + 1).word == "(":
            if token.name not in _KEEPING and not (is_divided and token.name == "count"):
                return None
        elif currency := known.get(token.name or ""):
            if is_divided:  # A ratio.
                return None
            found.add(currency)
    return found.pop() if len(found) == 1 else None


def _without_conditions(tokens: list[Token]) -> Iterator[Token]:
    """What only chooses rows has no bearing on the unit."""
    depth, in_when = 0, False
    for index, token in enumerate(tokens):
        if depth or (token.word == "(" and at(tokens, index - 1).word in ("filter", "over")):
            depth += (token.word == "(") - (token.word == ")")
        elif token.word in ("when", "then"):
            in_when = token.word == "when"
        elif not in_when and token.word not in ("filter", "over"):
            yield token


def _names_another(name: str, currency: str | None) -> bool:
    """As in `amount * 0.92 as amount_eur`."""
    for word in re.findall("[a-z]+", name):
        with suppress(ValueError):
            if len(word) == 3 and currency_code(word) != currency:
                return True
    return False
