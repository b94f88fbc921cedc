"""Text to tree. sqlglot reads SQL's syntax, in a dialect that also takes a spreadsheet's."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

from sqlglot import Dialect, Parser, Tokenizer, exp
from sqlglot.errors import ParseError, TokenError
from sqlglot.tokenizer_core import Token, TokenType

from myapp.core.errors import quoted
from myapp.data.formulas.syntax import TOO_COMPLEX, ExpressionError, Node

# SQL's other keywords, such as order and date, are common names for fields.
_KEYWORDS = (
    "<= >= <> != == || :: AND OR NOT IS NULL TRUE FALSE IN BETWEEN LIKE ILIKE CASE WHEN THEN ELSE "
    "END FILTER WHERE DISTINCT INTERVAL FROM AS"
)
_OPERATORS: dict[type, str] = {
    exp.Add: "+",
    exp.Sub: "-",
    exp.Mul: "*",
    exp.Div: "/",
    exp.Mod: "mod",
    exp.BitwiseAnd: "concat",
    exp.DPipe: "||",
    exp.EQ: "=",
    exp.NEQ: "!=",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
    exp.Is: "is",
    exp.NullSafeEQ: "is",
    exp.NullSafeNEQ: "is not",
    exp.Like: "like",
    exp.ILike: "ilike",
    exp.And: "and",
    exp.Or: "or",
}
_CHAINS = ("and", "or", "concat")
_CASTS = {
    "text": "text",
    "varchar": "text",
    "date": "date",
    "int": "round",
    "integer": "round",
    "bigint": "round",
}
_CLOCKS = {"current_date": "today", "current_timestamp": "now"}
_VALUE_ENDS = {
    TokenType[name]
    for name in ("VAR", "IDENTIFIER", "NUMBER", "STRING", "R_PAREN", "END", "NULL", "TRUE", "FALSE")
}
# Each level takes the parser some twenty frames of Python's stack.
_MAX_NESTING = 24
_NESTS = {TokenType.L_PAREN: 1, TokenType.CASE: 1, TokenType.R_PAREN: -1, TokenType.END: -1}
_UNUSED = {TokenType.L_BRACKET, TokenType.L_BRACE, TokenType.COLON, TokenType.PLACEHOLDER}
_ALSO_NAMES = {TokenType.END, TokenType.FROM, TokenType.FILTER, TokenType.ALIAS}
_ALSO_FUNCTIONS = {TokenType.AND, TokenType.OR, TokenType.TRUE, TokenType.FALSE}


class _Tokenizer(Tokenizer):
    IDENTIFIERS = ['"', "`", ("{", "}")]
    KEYWORDS = {word: Tokenizer.KEYWORDS[word] for word in _KEYWORDS.split()}


class _Parser(Parser):
    # So that each call keeps the name and the arguments that it was written with.
    FUNCTIONS = {}
    FUNCTION_PARSERS = {name: Parser.FUNCTION_PARSERS[name] for name in ("CAST", "EXTRACT")}
    NO_PAREN_FUNCTION_PARSERS = {"CASE": Parser.NO_PAREN_FUNCTION_PARSERS["CASE"]}


class Formulas(Dialect):
    Tokenizer = _Tokenizer
    Parser = _Parser


def tree_of(text: str) -> Node:
    dialect = Formulas()
    try:
        tokens = list(_adjusted(dialect.tokenize(text)))
    except TokenError:
        opened = max(map(text.rfind, "'\"`{"))
        raise ExpressionError(
            "A quote or a brace is not closed.", max(opened, 0), len(text)
        ) from None
    if not tokens:
        raise ExpressionError("This cannot be empty.")
    if max(accumulate(_NESTS.get(token.token_type, 0) for token in tokens)) > _MAX_NESTING:
        raise ExpressionError(TOO_COMPLEX, 0, len(text))
    try:
        (parsed,) = dialect.parser().parse_into(exp.Condition, tokens, text)
    except ParseError as error:
        raise _syntax_error(error, tokens) from None
    return _Converter(text).node(parsed)


def _adjusted(tokens: Sequence[Token]) -> Iterator[Token]:
    """Keywords become names where only a name makes sense, as in `end - start`."""
    before = None
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        kind, after = token.token_type, following and following.token_type
        if kind == TokenType.SEMICOLON:
            raise ExpressionError("Put commas between arguments.", token.start, token.end + 1)
        if kind == TokenType.COMMA and (
            before == TokenType.L_PAREN or after in (TokenType.COMMA, TokenType.R_PAREN)
        ):
            raise ExpressionError("An argument is missing here.", token.start, token.end + 1)
        if kind in _UNUSED:
            raise ExpressionError(
                f"{quoted(token.text)} is not expected here.", token.start, token.end + 1
            )
        is_typed_text = kind == TokenType.VAR and after == TokenType.STRING
        if (is_typed_text and token.text.lower() in ("date", "timestamp")) or (
            token is tokens[0] and kind == TokenType.EQ
        ):
            continue
        is_name = (
            (kind in _ALSO_NAMES and before != TokenType.DISTINCT)
            or (kind in _ALSO_FUNCTIONS and after == TokenType.L_PAREN)
            or (kind == TokenType.INTERVAL and after not in (TokenType.NUMBER, TokenType.STRING))
        )
        is_step = before == TokenType.DOT and token.text.upper() in _Tokenizer.KEYWORDS
        if (is_name and before not in _VALUE_ENDS) or is_step:
            token.token_type = TokenType.VAR
        before = token.token_type
        yield token


def _syntax_error(error: ParseError, tokens: Sequence[Token]) -> ExpressionError:
    found = error.errors[0] if error.errors else {}
    place, said = (found.get("line"), found.get("col")), found.get("description") or ""
    token = next((one for one in tokens if (one.line, one.col) == place), tokens[-1])
    problem = f"{quoted(token.text)} is not expected here."
    if "END" in said:
        problem = "A case needs an end."
    elif "Expecting )" in said and token is tokens[-1]:
        problem = "A closing bracket is missing."
    elif "missing for" in said:
        problem = f"A value is missing beside {quoted(token.text)}."
    return ExpressionError(problem, token.start, token.end + 1)


class _Converter:
    def __init__(self, text: str) -> None:
        self._text = text

    def node(self, parsed: exp.Expr | None) -> Node:
        if parsed is None:
            raise ExpressionError("A value is missing.", 0, len(self._text))
        parts = parsed.args
        if name := _OPERATORS.get(type(parsed)):
            call = self._call(name, parsed, parsed.this, parsed.expression)
            return _called("not", call) if parts.get("negate") else call
        match parsed:
            case exp.Paren():
                return self.node(parsed.this)
            case exp.Literal():
                return Node(
                    "text" if parsed.is_string else "number", parsed.this, *self._span(parsed)
                )
            case exp.Null():
                return self._call("blank", parsed)
            case exp.Boolean():
                return self._call("true" if parsed.this else "false", parsed)
            case exp.Column() | exp.Dot() if not parsed.find(
                exp.Func, exp.Star, exp.Literal, exp.Paren
            ):
                return self._name(parsed)
            case exp.Parameter() if parsed.name.lower() in ("today", "now", "me"):
                return self._call(parsed.name.lower(), parsed)
            case exp.Anonymous():
                return self._call(parsed.name.lower(), parsed, *parsed.expressions)
            case exp.Neg():
                return self._call("negative", parsed, parsed.this)
            case exp.Not():
                return self._call("not", parsed, parsed.this)
            case exp.In() if parsed.expressions:
                return self._call("in", parsed, parsed.this, *parsed.expressions)
            case exp.Between() if not parts.get("symmetric"):
                return self._call("between", parsed, parsed.this, parts["low"], parts["high"])
            case exp.Case():
                pairs = [part for one in parts["ifs"] for part in (one.this, one.args["true"])]
                listed = filter(None, [parsed.this, *pairs, parts.get("default")])
                return self._call("switch" if parsed.this else "if", parsed, *listed)
            case exp.Filter():
                return self._call("filter where", parsed, parsed.this, parsed.expression.this)
            case exp.Distinct() if len(parsed.expressions) == 1:
                return self._call("distinct of", parsed, *parsed.expressions)
            case exp.Extract():
                return self._call(parsed.name.lower(), parsed, parsed.expression)
            case exp.Cast() if cast_to := _CASTS.get(parsed.to.text("kind").lower()):
                return self._call(cast_to, parsed, parsed.this)
            case exp.Interval() if isinstance(parsed.this, exp.Literal) and parsed.unit:
                span = self._span(parsed)
                count, unit = Node("number", parsed.name, *span), parsed.unit.name
                return _called("interval of", count, Node("text", unit, *span))
        raise ExpressionError(_unsupported(parsed), *self._span(parsed))

    def _call(self, name: str, parsed: exp.Expr, *arguments: exp.Expr | None) -> Node:
        nodes = [self.node(argument) for argument in arguments]
        if name in _CHAINS and nodes and nodes[0].is_call(name):
            nodes[:1] = nodes[0].arguments
        if name == "if" and len(nodes) % 2 and nodes[-1].is_call("if"):
            nodes[-1:] = nodes[-1].arguments
        return Node("call", name, *self._span(parsed), tuple(nodes))

    def _name(self, parsed: exp.Expr) -> Node:
        names = sorted(parsed.find_all(exp.Identifier), key=lambda one: one.meta.get("start", 0))
        start, end = self._span(parsed)
        steps = tuple(name.name for name in names)
        if clock := _CLOCKS.get(self._text[start:end].lower()):
            return Node("call", clock, start, end)
        if len(steps) == 1 and self._text[start] == '"':
            return Node("quoted", steps[0], start, end, steps=steps)
        return Node("name", self._text[start:end], start, end, steps=steps)

    def _span(self, parsed: exp.Expr) -> tuple[int, int]:
        """sqlglot notes where names and literals stand, and not where operators do."""
        places = [part.meta for part in parsed.walk() if part.meta.get("start") is not None]
        if not places:
            return self._span(parsed.parent) if parsed.parent else (0, len(self._text))
        return min(one["start"] for one in places), max(one["end"] for one in places) + 1


def _called(name: str, *arguments: Node) -> Node:
    return Node("call", name, arguments[0].start, arguments[-1].end, arguments)


def _unsupported(parsed: exp.Expr) -> str:
    hints: dict[type, str] = {
        exp.Star: "Name the linked records to count, as in count(order_lines).",
        exp.BitwiseXor: "Write a power as power(x, 2).",
        exp.Cast: "A value can be cast to text, date or integer.",
        exp.Alias: "An operator is missing. A label with spaces goes in braces: {Unit price}.",
    }
    return hints.get(type(parsed), "An expression cannot have this.")
