"""The rules that turn Python syntax into terms."""

from typing import TYPE_CHECKING

from second_brain.code.claims.routes import terms
from second_brain.code.claims.routes.terms import CALL, EITHER, IMPORT, JOIN, LIST, Lowering, Rule

if TYPE_CHECKING:
    from tree_sitter import Node


def _string(low: Lowering, node: "Node") -> int:
    parts = [
        low.field(each, "expression") if each.type == "interpolation" else _content(low, each, node)
        for each in node.named_children[1:-1]
    ]
    is_plain = len(parts) == 1 and node.named_children[1].type != "interpolation"
    return parts[0] if is_plain else low.add(JOIN, "", [low.string(""), *parts])


def _content(low: Lowering, node: "Node", whole: "Node") -> int:
    text = low.text(node)
    if low.source[whole.start_byte] in b"fF":
        text = text.replace("{{", "{").replace("}}", "}")
    return low.string(text)


def _call(low: Lowering, node: "Node") -> int:
    function, given = node.child_by_field_name("function"), node.child_by_field_name("arguments")
    callee, arguments, named = low.value(function), [], {}
    for each in given.named_children if given else ():
        if each.type == "keyword_argument":
            key = low.text(each, "name")
            named[key] = low.labelled(key, low.field(each, "value"))
        elif not each.is_extra:
            arguments.append(low.value(each))
    verb, owner = low.terms[callee].text, low.text(function, "object")
    if verb in ("append", "extend", "insert") and arguments and owner in low.scope:
        more = arguments[-1] if verb == "extend" else low.add(LIST, "", arguments[-1:])
        home = next(names for names in low.scope.maps if owner in names)
        home[owner] = low.add(JOIN, "", (home[owner], more))
    if arguments[1:] and (verb == "getenv" or (verb == "get" and owner.endswith("environ"))):
        return low.add(EITHER, "", (0, arguments[1]))
    return low.call(callee, arguments, named, node)


def _assignment(low: Lowering, node: "Node") -> int:
    left, value = node.child_by_field_name("left"), low.field(node, "right")
    if left and left.type == "identifier":
        name = low.text(left)
        if node.type == "augmented_assignment":
            low.bind(name, low.add(JOIN, "", (terms.name(low, left), value)))
        elif name in low.scope.maps[0]:
            low.assign(name, value)
        else:
            low.bind(name, value)
    elif low.text(left, "object") == "self":
        low.share("." + low.text(left, "attribute"), value)
    return value


def _function(low: Lowering, node: "Node") -> int:
    listed, parameters = node.child_by_field_name("parameters"), []
    for each in listed.named_children if listed else ():
        name = low.text(each).partition(":")[0].partition("=")[0].strip()
        if name.isidentifier() and name not in ("self", "cls"):
            parameters.append((name, low.text(each, "type"), low.field(each, "value")))
    number = low.function(node, node.child_by_field_name("name"), parameters)
    low.bind(low.text(node, "name"), number)
    return number


def _class(low: Lowering, node: "Node") -> int:
    return low.type(node, low.values(node.child_by_field_name("superclasses")))


def _decorated(low: Lowering, node: "Node") -> int:
    decorators = [terms.first(low, n) for n in node.named_children if n.type == "decorator"]
    if defined := low.field(node, "definition"):
        for each in decorators:
            for holder, key, value in ((defined, f"@{each}", each), (each, "@", defined)):
                term = low.terms[holder]
                if holder == defined or term.kind == CALL:
                    low.terms[holder] = term._replace(named={**term.named, key: value})
    return 0


def _import(low: Lowering, node: "Node") -> int:
    source = low.text(node, "module_name")
    module = low.add(IMPORT, source) if source else 0
    for each in node.children_by_field_name("name"):
        name, alias = low.text(each, "name") or low.text(each), low.text(each, "alias")
        name = name if alias or source else name.partition(".")[0]
        low.bind(alias or name, low.member(module, name) if source else low.add(IMPORT, name))
    if node.named_children[-1].type == "wildcard_import":
        low.share("*", module)
    return 0


def _conditional(low: Lowering, node: "Node") -> int:
    return low.add(EITHER, "", low.values(node)[::2])


RULES: dict[str, Rule] = {
    "identifier": terms.name,
    "attribute": terms.member("object", "attribute"),
    "string": _string,
    "concatenated_string": lambda low, node: low.add(JOIN, "", low.values(node)),
    "call": _call,
    "assignment": _assignment,
    "augmented_assignment": _assignment,
    "function_definition": _function,
    "class_definition": _class,
    "decorated_definition": _decorated,
    "import_statement": _import,
    "import_from_statement": _import,
    "for_statement": terms.loop,
    "conditional_expression": _conditional,
    "return_statement": terms.returned,
    "list_splat": terms.spread,
    "true": lambda low, node: low.add(terms.NAME, "True"),
    "false": lambda low, node: low.add(terms.NAME, "False"),
    **dict.fromkeys(("binary_operator", "boolean_operator"), terms.binary),
    **dict.fromkeys(("list", "tuple", "set", "expression_list"), terms.items),
    **dict.fromkeys(("parenthesized_expression", "await"), terms.first),
    **dict.fromkeys(("if_statement", "try_statement"), terms.branch),
}
