"""The frameworks in which routes are added to a router, by a decorator or a method."""

import re
from collections.abc import Iterator

from second_brain.code.claims.routes.matching import UNKNOWN
from second_brain.code.claims.routes.program import Program
from second_brain.code.claims.routes.sources import Ref, Source
from second_brain.code.claims.routes.table import Declared, Mount, Router, Table
from second_brain.code.claims.routes.terms import CALL, CLASS, FUNCTION, PARAMETER, VERBS

# What makes a router, or is the type of one: its framework, and whether it needs no mounting.
MAKERS = {
    "python": (
        (r"(.*\.)?Flask", "Flask", True),
        (r"(flask.*\.)?Blueprint", "Flask", False),
        (r"flask_rest\w+\.Namespace", "Flask", False),
        (r"(.*\.)?FastAPI", "FastAPI", True),
        (r"(.*\.)?APIRouter", "FastAPI", False),
    ),
    "javascript": (
        (r"express|Express|(express\.)?Application", "Express", True),
        (r"(express\.)?Router|express-promise-router", "Express", False),
        (r"(.*\.)?(OpenAPI)?Hono", "Hono", True),
    ),
    "go": (
        (r"(.*/)?gin\.(New|Default|Engine)", "gin", True),
        (r"gin\.(RouterGroup|IRouter|IRoutes)", "gin", False),
        (r"(net/)?http\.(New)?ServeMux", "net/http", True),
    ),
    "rust": (
        (r"(axum\.)?Router\.(new|default)", "axum", True),
        (r"(axum::)?Router", "axum", False),
    ),
}
DECLARING = {
    "python": (*VERBS, "route", "api_route", "websocket", "add_url_rule", "add_api_route"),
    "javascript": (*VERBS, "all", "on"),
    "go": (*map(str.upper, VERBS), "Any", "Match", "Handle", "HandleFunc"),
    "rust": ("route", "route_service"),
}
MOUNTING = {
    "python": ("register_blueprint", "include_router", "mount", "add_namespace"),
    "javascript": ("use", "route"),
    "go": (),
    "rust": ("nest", "nest_service", "merge"),
}
MAX_CHAINED = 20
CHAINING = re.compile(r"(?i)use|\w*layer|with_state|\w*fallback\w*|clone|onError|notFound")


class Routers:
    def __init__(self, program: Program, table: Table) -> None:
        self.program, self.table = program, table
        self._found: dict[Ref, list[Router]] = {}

    def read(self, source: Source) -> None:
        # In the order of the source, so that a long chain is worked out one link at a time.
        for call in sorted(source.calling(*DECLARING[source.family], *MOUNTING[source.family])):
            if not call.receiver or not (call.given(0) or call.term.named):
                continue
            for router in self.routers(call.receiver):
                if call.term.text in MOUNTING[source.family]:
                    self._mount(router, call)
                else:
                    self.table.declared += self._declared(router, call)

    def routers(self, ref: Ref | None) -> list[Router]:
        if ref and ref not in self._found:
            self._found[ref] = []
            values = self.program.refs(ref)
            found = [r for each in values if each.term.kind == CALL for r in self._made(each)]
            if not found and self.program.origin(ref) in ("net/http", "net/http.DefaultServeMux"):
                found = [Router("net/http", "net/http", True)]
            found = found or [r for each in self.program.refs(ref, PARAMETER) for r in _typed(each)]
            self._found[ref] = list(dict.fromkeys(found))
        return self._found[ref] if ref else []

    def _made(self, call: Ref) -> list[Router]:
        program, name, family = self.program, call.term.text, call.source.family
        if name in ("Group", "basePath") or (name == "route" and not call.given(1)):
            prefix = program.texts(call.given(0))
            found = []
            for parent in self.routers(call.receiver):
                found.append(Router(call, parent.framework, False))
                if name == "basePath":  # It is the same application, and is mounted as a whole.
                    own = tuple(a.rstrip("/") + b for a in parent.prefix for b in prefix)
                    found[-1] = parent._replace(prefix=own)
                else:
                    self.table.mount(found[-1], Mount(parent, prefix, call.source.path))
            return found
        if name in DECLARING[family] or name in MOUNTING[family] or CHAINING.fullmatch(name):
            return self.routers(call.receiver)
        bases = [base for each in program.refs(call.parts[0], CLASS) for base in each.parts]
        names = [program.origin(each) for each in (call.parts[0], *bases)]
        if re.fullmatch(r"flask_rest\w+\.Api", names[0]):
            api = Router(call, "Flask", False, tuple(program.texts(call.given("prefix"))))
            for parent in self.routers(call.given("app", 0)):
                self.table.mount(api, Mount(parent, [""], call.source.path))
            return [api]
        kinds = [kind for each in names for kind in _kinds(call, each)][:1]
        own = tuple(program.texts(call.given("url_prefix", "prefix"))) if kinds else ()
        if kinds and names[0].endswith(".Namespace"):
            own = tuple(program.texts(call.given("path", "name", 0)))
        return [Router(call, *kind, own) for kind in kinds]

    def _mount(self, parent: Router, call: Ref) -> None:
        name, arguments, prefix = call.term.text, call.parts[1:], None
        if name in ("register_blueprint", "include_router"):
            prefix = call.given("url_prefix", "prefix")
            arguments = list(filter(None, [call.given("router", "blueprint", 0)]))
        elif name == "add_namespace":
            prefix, arguments = call.given("path", 1), arguments[:1]
        elif name == "mount":
            prefix, arguments = call.given("path", 0), list(filter(None, [call.given("app", 1)]))
        elif arguments[1:] and (name != "use" or self._is_path(arguments[0])):
            prefix, arguments = arguments[0], arguments[1:]
        if name == "use" and parent.framework != "Express":
            return
        replaces = name in ("register_blueprint", "add_namespace") and prefix is not None
        mount = Mount(parent, self.program.words(prefix) or [""], call.source.path, replaces)
        for child in (router for each in arguments for router in self.routers(each)):
            self.table.mount(child, mount)

    def _is_path(self, ref: Ref) -> bool:
        """Whether the first argument of Express's `use` is a path, rather than a middleware."""
        if any(text != UNKNOWN for text in self.program.words(ref)):
            return True
        names = (
            each.term.text for each in (ref, *self.program.refs(ref)) if each.term.kind != CALL
        )
        is_named_so = any(re.search(r"(?i)prefix|path|base|url|root", name) for name in names)
        return is_named_so and not self.program.refs(ref, FUNCTION)

    def _declared(self, router: Router, call: Ref) -> Iterator[Declared]:
        program, name, arguments = self.program, call.term.text, call.parts[1:]
        methods = ["ANY" if name in ("all", "Any") else name.upper()]
        if call.source.family == "python":
            yield from self._in_python(router, call)
        elif router.framework == "net/http":
            yield from self._in_mux(router, call)
        elif router.framework == "axum":
            for method, handler in self._method_router(call.given(1)) or [("ANY", None)]:
                yield Declared(router, [method], program.texts(call.given(0)), call, handler)
        elif arguments and (name != "on" or router.framework == "Hono"):
            if name in ("on", "Handle", "Match"):
                methods = [word.upper() for word in program.words(arguments.pop(0))]
            routes = program.words(arguments[0]) if arguments[1:] else []
            if isinstance(router.key, Ref) and router.key.term.text == "route":
                routes = [""]
            elif router.framework == "Hono" and routes in ([], [UNKNOWN]):
                routes = self._last_path(call) or routes
            if arguments:
                yield Declared(router, methods, routes, call, program.handler(arguments[-1]))

    def _last_path(self, call: Ref) -> list[str]:
        """Return the path earlier in a chain.

        Hono's `.get(path, a).post(b)` gives both the same.
        """
        while (before := call.receiver) and before.term.kind == CALL and before.term.text in VERBS:
            if before.given(1) and (routes := self.program.words(before.given(0))) != [UNKNOWN]:
                return routes
            call = before
        return []

    def _in_python(self, router: Router, call: Ref) -> Iterator[Declared]:
        program, name = self.program, call.term.text
        routes = program.texts(call.given("rule", "path", 0))
        view = call.given("@", "view_func", *([2] if name == "add_url_rule" else ["endpoint", 1]))
        handler = program.handler(view)
        methods = [word.upper() for word in program.words(call.given("methods"))]
        if name in (*VERBS, "websocket"):
            methods = [name.upper()]
        elif handler and handler.term.kind == CLASS:
            own = {verb.upper(): program.entry(handler, verb) for verb in VERBS}
            methods = methods or program.words(program.entry(handler, "methods"))
            for method in methods or [verb for verb in own if own[verb]] or ["GET"]:
                yield Declared(router, [method], routes, call, own.get(method) or handler)
            return
        yield Declared(router, methods or ["GET"], routes, call, handler)

    def _in_mux(self, router: Router, call: Ref) -> Iterator[Declared]:
        program, target = self.program, call.given(1)
        if not target or call.term.text not in ("Handle", "HandleFunc"):
            return
        prefix, inner = [""], self.routers(target)
        for wrapper in program.refs(target, CALL):
            if wrapper.term.text == "StripPrefix":
                prefix, inner = program.texts(wrapper.given(0)), self.routers(wrapper.given(1))
        for child in inner:
            self.table.mount(child, Mount(router, prefix, call.source.path))
        if inner:
            return
        for pattern in program.texts(call.given(0)):
            method, _, route = pattern.rpartition(" ")
            route = re.sub(r"^[\w.-]+(?=/)", "", route)  # A host.
            methods = [method.strip() or "ANY"]
            yield Declared(router, methods, [route], call, program.handler(target))

    def _method_router(self, ref: Ref | None) -> list[tuple[str, Ref | None]]:
        """Return the methods and handlers in axum's `get(list).post(create)`."""
        found = []
        for _ in range(MAX_CHAINED):
            if not (calls := self.program.refs(ref, CALL)):
                break
            if (verb := calls[0].term.text.removesuffix("_service")) in (*VERBS, "any", "trace"):
                found.append((verb.upper(), self.program.handler(calls[0].given(0))))
            ref = calls[0].receiver
        return found


def _kinds(ref: Ref, name: str) -> list[tuple[str, bool]]:
    makers = MAKERS[ref.source.family]
    return [(framework, root) for pattern, framework, root in makers if re.fullmatch(pattern, name)]


def _typed(parameter: Ref) -> list[Router]:
    """Return a router that is known only by the type that a parameter declares."""
    kind = parameter.term.text.partition(" ")[2].strip(":* ").partition("<")[0]
    return [Router(parameter, *known) for known in _kinds(parameter, kind)]
