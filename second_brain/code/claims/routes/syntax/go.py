"""The rules that turn Go syntax into terms."""

import re
from typing import TYPE_CHECKING

from second_brain.code.claims.routes import terms
from second_brain.code.claims.routes.terms import IMPORT, OBJECT, Lowering, Rule

if TYPE_CHECKING:
    from tree_sitter import Node


def _function(low: Lowering, node: "Node") -> int:
    listed = node.child_by_field_name("parameters")
    parameters = [
        (low.text(name), low.text(each, "type"), 0)
        for each in (listed.named_children if listed else ())
        for name in each.children_by_field_name("name")
    ]
    number = low.function(node, node.child_by_field_name("name"), parameters)
    if node.type == "function_declaration":
        low.bind(low.text(node, "name"), number)
    return number


def _assignment(low: Lowering, node: "Node") -> int:
    left = node.child_by_field_name("left")
    right = node.child_by_field_name("right") or node.child_by_field_name("value")
    targets = left.named_children if left else node.children_by_field_name("name")
    for target, value in zip(targets, low.values(right), strict=False):
        if target.type == "selector_expression":
            low.share("." + low.text(target, "field"), value)
        elif target.type == "identifier" and node.type == "assignment_statement":
            low.assign(low.text(target), value)
        elif target.type == "identifier":
            low.bind(low.text(target), value)
    return 0


def _literal(low: Lowering, node: "Node") -> int:
    body, kind = node.child_by_field_name("body"), low.text(node, "type")
    if body and kind.startswith("["):
        return terms.items(low, body)
    for each in body.named_children if body else ():
        value = low.value(each.named_children[-1] if each.type == "keyed_element" else each)
        if each.type == "keyed_element" and (key := low.text(each.child(0))).isidentifier():
            low.share(f".{key}", value)
    return low.add(OBJECT)


def _import(low: Lowering, node: "Node") -> int:
    path = low.text(node, "path")[1:-1]
    name = low.text(node, "name") or re.sub(r"/v\d+$", "", path).rpartition("/")[2]
    low.bind(name, low.add(IMPORT, path))
    return 0


RULES: dict[str, Rule] = {
    "identifier": terms.name,
    "selector_expression": terms.member("operand", "field"),
    "call_expression": terms.call,
    "composite_literal": _literal,
    "import_spec": _import,
    "binary_expression": terms.binary,
    "return_statement": terms.returned,
    "block": terms.block,
    "if_statement": terms.branch,
    "type_declaration": terms.skip,
    **dict.fromkeys(("interpreted_string_literal", "raw_string_literal"), terms.quoted),
    **dict.fromkeys(("function_declaration", "method_declaration", "func_literal"), _function),
    **dict.fromkeys(
        "short_var_declaration assignment_statement var_spec const_spec".split(), _assignment
    ),
    **dict.fromkeys(
        "parenthesized_expression unary_expression expression_list literal_element".split(),
        terms.first,
    ),
}
