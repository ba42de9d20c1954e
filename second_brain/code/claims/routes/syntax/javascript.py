"""The rules that turn JavaScript and TypeScript syntax into terms."""

from typing import TYPE_CHECKING

from second_brain.code.claims.routes import terms
from second_brain.code.claims.routes.terms import EITHER, IMPORT, JOIN, OBJECT, Lowering, Rule

if TYPE_CHECKING:
    from tree_sitter import Node

EXPORT = "export:"
NAMED_BY = {"variable_declarator": "name", "pair": "key", "public_field_definition": "name"}


def _template(low: Lowering, node: "Node") -> int:
    parts = [
        terms.first(low, n) if n.type == "template_substitution" else low.string(low.text(n))
        for n in node.named_children
    ]
    return low.add(JOIN, "", [low.string(""), *parts])


def _call(low: Lowering, node: "Node") -> int:
    function, given = node.child_by_field_name("function"), node.child_by_field_name("arguments")
    if function and function.type == "identifier" and low.text(function) == "require":
        specifier = low.text(given)[1:-1].strip()
        is_fixed = specifier[:1] in ("'", '"')
        return low.member(low.add(IMPORT, specifier[1:-1]), "=") if is_fixed else 0
    return 0 if given and given.type == "template_string" else terms.call(low, node)


def _object(low: Lowering, node: "Node") -> int:
    named, spread = {}, []
    for each in node.named_children:
        if each.type == "spread_element":
            spread.append(terms.first(low, each))
        elif each.type == "pair":
            key, value = low.text(each, "key").strip("'\""), low.field(each, "value")
            if key.isidentifier():
                named[key] = low.labelled(key, value)
        elif each.type == "method_definition":
            named[low.text(each, "name")] = _function(low, each)
        elif not each.is_extra:
            named[low.text(each)] = terms.name(low, each)
    return low.add(OBJECT, "", spread, named, node.start_point[0] + 1)


def _function(low: Lowering, node: "Node") -> int:
    name, listed = node.child_by_field_name("name"), node.child_by_field_name("parameters")
    if not name and (parent := node.parent):
        if parent.type in NAMED_BY:
            name = parent.child_by_field_name(NAMED_BY[parent.type])
        elif parent.type == "assignment_expression" and (left := parent.child(0)):
            name = left.child_by_field_name("property")
    parameters = [(low.text(node, "parameter"), "", 0)] if not listed else []
    for each in listed.named_children if listed else ():
        own = low.text(each, "pattern") or low.text(each, "left") or low.text(each)
        default = low.field(each, "value") or low.field(each, "right")
        parameters.append((own if own.isidentifier() else "", low.text(each, "type"), default))
    return low.function(node, name, parameters)


def _declared(low: Lowering, node: "Node") -> int:
    number = _function(low, node)
    low.bind(low.text(node, "name"), number)
    return number


def _variable(low: Lowering, node: "Node") -> int:
    target, value = node.child_by_field_name("name"), low.field(node, "value")
    if low.text(target) == "express":  # Even when it is required by a path, as in its own examples.
        value = low.add(IMPORT, "express")
    if target and target.type == "identifier":
        low.bind(low.text(target), value)
    for each in target.named_children if target and target.type == "object_pattern" else ():
        key = low.text(each, "key") or low.text(each)
        if key.isidentifier() and (own := low.text(each, "value") or key).isidentifier():
            low.bind(own, low.member(value, key))
    return 0


def _field(low: Lowering, node: "Node") -> int:
    name, value = low.text(node, "name") or low.text(node, "property"), low.field(node, "value")
    low.bind(name, value)
    low.share(f".{name}", value)
    return 0


def _assignment(low: Lowering, node: "Node") -> int:
    left, value = low.text(node, "left"), low.field(node, "right")
    owner, _, name = left.rpartition(".")
    if left.isidentifier():
        low.assign(left, value)
    elif left == "module.exports":
        low.top[EXPORT + "="] = value
    elif owner in ("exports", "module.exports"):
        low.top[EXPORT + name] = value
    elif owner == "this" or left.endswith(".defaults.baseURL"):
        low.share(f".{name}", value)
    return value


def _import(low: Lowering, node: "Node") -> int:
    module = low.add(IMPORT, low.text(node, "source")[1:-1])
    for part in node.named_children[0].named_children:
        if part.type == "identifier":
            low.bind(low.text(part), low.member(module, "default"))
        elif part.type == "namespace_import":
            low.bind(low.text(part.named_children[0]), module)
        for each in part.named_children if part.type == "named_imports" else ():
            name = low.text(each, "name")
            low.bind(low.text(each, "alias") or name, low.member(module, name))
    return 0


def _export(low: Lowering, node: "Node") -> int:
    source, parts = low.text(node, "source")[1:-1], node.named_children
    module = low.add(IMPORT, source) if source else 0
    if parts and parts[0].type == "export_clause":
        for each in parts[0].named_children:
            name = low.text(each, "name")
            value = low.member(module, name) if module else low.field(each, "name")
            low.top[EXPORT + (low.text(each, "alias") or name)] = value
    elif module:
        low.share("*", module)
    elif any(each.type == "default" for each in node.children):
        low.top[EXPORT + "default"] = low.field(node, "declaration") or low.field(node, "value")
    elif declaration := node.child_by_field_name("declaration"):
        low.value(declaration)
        for each in (declaration, *declaration.named_children):
            if (name := low.text(each, "name")) in low.scope:
                low.top[EXPORT + name] = low.scope[name]
    return 0


def _ternary(low: Lowering, node: "Node") -> int:
    return low.add(EITHER, "", low.values(node)[1:])


RULES: dict[str, Rule] = {
    "identifier": terms.name,
    "this": terms.name,
    "member_expression": terms.member("object", "property"),
    "string": terms.quoted,
    "template_string": _template,
    "call_expression": _call,
    "new_expression": terms.call,
    "object": _object,
    "array": terms.items,
    "spread_element": terms.spread,
    "variable_declarator": _variable,
    "assignment_expression": _assignment,
    "import_statement": _import,
    "export_statement": _export,
    "binary_expression": terms.binary,
    "ternary_expression": _ternary,
    "for_in_statement": terms.loop,
    "return_statement": terms.returned,
    "statement_block": terms.block,
    "if_statement": terms.branch,
    **dict.fromkeys(("class", "class_declaration"), lambda low, node: low.type(node, [])),
    **dict.fromkeys(("field_definition", "public_field_definition"), _field),
    **dict.fromkeys(("arrow_function", "function_expression"), _function),
    **dict.fromkeys(("function_declaration", "method_definition"), _declared),
    **dict.fromkeys(
        """parenthesized_expression await_expression as_expression satisfies_expression
        non_null_expression""".split(),
        terms.first,
    ),
    **dict.fromkeys(
        "type_annotation type_alias_declaration interface_declaration".split(), terms.skip
    ),
}
