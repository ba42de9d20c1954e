"""The rules that turn Rust syntax into terms. The code map resolves paths like `users::list`."""

import re
from typing import TYPE_CHECKING

from second_brain.code.claims.routes import terms
from second_brain.code.claims.routes.terms import JOIN, NAME, Lowering, Rule

if TYPE_CHECKING:
    from tree_sitter import Node


def _function(low: Lowering, node: "Node") -> int:
    listed = node.child_by_field_name("parameters")
    parameters = [
        (low.text(each, "pattern").removeprefix("mut "), low.text(each, "type"), 0)
        for each in (listed.named_children if listed else ())
        if each.type == "parameter"
    ]
    number = low.function(node, node.child_by_field_name("name"), parameters)
    if node.type == "function_item":
        low.bind(low.text(node, "name"), number)
    return number


def _binding(low: Lowering, node: "Node") -> int:
    name, value = low.text(node, "pattern") or low.text(node, "name"), low.field(node, "value")
    if name.isidentifier():
        low.bind(name, value)
    return 0


def _assignment(low: Lowering, node: "Node") -> int:
    name, value = low.text(node, "left"), low.field(node, "right")
    if name.isidentifier():
        low.assign(name, value)
    return 0


def _macro(low: Lowering, node: "Node") -> int:
    """Read `format!`, if all of its arguments are names."""
    found = re.fullmatch(r'format!\(\s*"([^"]*)"([\w\s,]*)\)', low.text(node))
    if not found:
        return 0
    given, parts = iter(re.findall(r"\w+", found[2])), []
    for at, piece in enumerate(re.split(r"(?<!\{)\{(\w*)\}", found[1])):
        if at % 2:
            name = piece or next(given, "")
            parts.append(low.scope.get(name) or low.add(NAME, name))
        else:
            parts.append(low.string(piece.replace("{{", "{").replace("}}", "}")))
    return low.add(JOIN, "", parts)


RULES: dict[str, Rule] = {
    "identifier": terms.name,
    "type_identifier": terms.name,
    "field_expression": terms.member("value", "field"),
    "scoped_identifier": terms.member("path", "name"),
    "string_literal": terms.quoted,
    "call_expression": terms.call,
    "macro_invocation": _macro,
    "assignment_expression": _assignment,
    "return_expression": terms.returned,
    "block": terms.block,
    "declaration_list": terms.block,
    "if_expression": terms.branch,
    **dict.fromkeys(("function_item", "closure_expression"), _function),
    **dict.fromkeys(("let_declaration", "const_item", "static_item"), _binding),
    **dict.fromkeys(("use_declaration", "struct_item", "attribute_item"), terms.skip),
    **dict.fromkeys(
        """parenthesized_expression reference_expression await_expression try_expression
        generic_function generic_type""".split(),
        terms.first,
    ),
}
