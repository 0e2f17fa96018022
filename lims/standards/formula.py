"""A formula is written once, as it is printed, so that what is shown is what was computed."""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

Numbers = Mapping[str, Fraction]

_NAME = re.compile(r"[a-z][a-z0-9_]*")
_AS_PYTHON = str.maketrans({"×": "*", "−": "-", "²": "**2", "³": "**3", "[": "(", "]": ")"})
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}


class Formula:
    """Arithmetic on named quantities, such as `max_load_n / (width_mm × thickness_mm)`.

    Quotients stay exact fractions, so a result that lies on a half is rounded as one.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.names = frozenset(_NAME.findall(text))
        self.compute = _compile(ast.parse(text.translate(_AS_PYTHON), mode="eval").body)

    def written_with(self, words: Mapping[str, str]) -> str:
        return _NAME.sub(lambda name: words[name[0]], self.text)


def _compile(node: ast.expr) -> Callable[[Numbers], Fraction]:
    match node:
        case ast.Name(id=name):
            return operator.itemgetter(name)
        case ast.Constant(value=value):
            constant = Fraction(str(value))
            return lambda numbers: constant
        case ast.BinOp(left=left, op=op, right=right):
            apply, first, second = _OPERATORS[type(op)], _compile(left), _compile(right)
            return lambda numbers: apply(first(numbers), second(numbers))
    raise SyntaxError(f"Not arithmetic: {ast.unparse(node)}")
