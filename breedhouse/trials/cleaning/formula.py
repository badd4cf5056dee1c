"""Formulas for derived traits. They are parsed and walked here, never run as Python."""

import ast
import operator
from collections.abc import Callable, Mapping
from typing import Any

MAX_LENGTH = 500
FUNCTIONS = {"log": 1, "log10": 1, "log1p": 1, "exp": 1, "sqrt": 1, "abs": 1, "minimum": 2, "maximum": 2}
"""NumPy's, with their numbers of arguments."""
_BINARY = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
_BINARY[ast.Pow] = operator.pow
_SIGNS: dict[type, Callable[[Any], Any]] = {ast.USub: operator.neg, ast.UAdd: operator.pos}


def names_in(formula: str) -> list[str]:
    """The traits that a formula uses, in order. Raises `ValueError` if it is anything but arithmetic."""
    names = list(dict.fromkeys(_names(_parsed(formula))))
    if not names:
        raise ValueError("a formula must use at least one trait")
    return names


def evaluate(formula: str, values: Mapping[str, Any]) -> Any:
    """The formula on an array per name. Division by zero and the like give values that are not finite."""
    import numpy as np  # Late: settings are read by commands that must start fast.

    def walk(node: ast.expr) -> Any:
        match node:
            case ast.BinOp():
                return _BINARY[type(node.op)](walk(node.left), walk(node.right))
            case ast.UnaryOp():
                return _SIGNS[type(node.op)](walk(node.operand))
            case ast.Call(func=ast.Name(id=function)):
                return getattr(np, function)(*map(walk, node.args))
            case ast.Name():
                return np.asarray(values[node.id], float)
        return np.float64(ast.literal_eval(node))

    names_in(formula)
    with np.errstate(all="ignore"):
        return walk(_parsed(formula))


def _parsed(formula: str) -> ast.expr:
    if len(formula) > MAX_LENGTH:
        raise ValueError(f"a formula may have at most {MAX_LENGTH} characters")
    try:
        return ast.parse(formula.strip().replace("^", "**"), mode="eval").body
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise ValueError(f"it is not a formula ({getattr(error, 'msg', 'nested too deeply')})") from error


def _names(node: ast.expr) -> list[str]:
    match node:
        case ast.BinOp() if type(node.op) in _BINARY:
            return _names(node.left) + _names(node.right)
        case ast.UnaryOp() if type(node.op) in _SIGNS:
            return _names(node.operand)
        case ast.Call(func=ast.Name(id=function), keywords=[]) if FUNCTIONS.get(function) == len(node.args):
            return [name for argument in node.args for name in _names(argument)]
        case ast.Name():
            return [node.id]
        case ast.Constant(value=int() | float() as number) if not isinstance(number, bool) and abs(number) < 1e300:
            return []
    allowed = f"traits, numbers, + - * / ^, brackets, and {', '.join(FUNCTIONS)}"
    raise ValueError(f"`{ast.unparse(node)[:60]}` is not allowed; a formula has only {allowed}")
