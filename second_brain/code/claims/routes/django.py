"""Django's `urlpatterns`, with the routers of Django REST framework."""

from collections.abc import Iterator

from second_brain.code.claims.routes.program import Module, Program
from second_brain.code.claims.routes.sources import Ref, Source
from second_brain.code.claims.routes.table import Declared, Mount, Router, Table
from second_brain.code.claims.routes.terms import CALL, CLASS, LIST, MEMBER, VERBS
from second_brain.code.map.sources import is_test

REQUIRED = {"require_GET": ["GET"], "require_POST": ["POST"], "require_safe": ["GET", "HEAD"]}
# A viewset's action: its method, whether it is of one object, and the bases that have it.
ACTIONS = {
    "list": ("GET", False, "ListModelMixin ReadOnlyModelViewSet"),
    "create": ("POST", False, "CreateModelMixin"),
    "retrieve": ("GET", True, "RetrieveModelMixin ReadOnlyModelViewSet"),
    "update": ("PUT", True, "UpdateModelMixin"),
    "partial_update": ("PATCH", True, "UpdateModelMixin"),
    "destroy": ("DELETE", True, "DestroyModelMixin"),
}


class Django:
    def __init__(self, program: Program, table: Table, sources: list[Source]) -> None:
        self.program, self.table, self.sources = program, table, sources
        self._seen: set[Router] = set()
        self.roots = {
            module.path
            for source in sources
            if (setting := source.get("ROOT_URLCONF")) and not is_test(source.path)
            for name in program.texts(setting)
            for module in program.modules(source.path, name)
        }

    def read(self) -> None:
        for source in self.sources:
            self._module(source.path)

    def _module(self, path: str) -> list[Router]:
        patterns = self.program.sources.open(path).get("urlpatterns") if path else None
        is_root = path in self.roots or not self.roots or is_test(path)
        return [self._patterns(patterns, is_root)] if patterns else []

    def _patterns(self, patterns: Ref, is_root: bool = False) -> Router:
        router = Router(patterns, "Django", is_root)
        if router in self._seen:
            return router
        self._seen.add(router)
        for item in (each for each in self.program.items(patterns) if isinstance(each, Ref)):
            name, here = item.term.text, Mount(router, [""], item.source.path)
            if item.term.kind == MEMBER and name == "urls":
                self.table.declared += self._registered(router, item.parts[0])
            elif item.term.kind == CALL and name in ("path", "re_path", "url"):
                self._entry(router, item)
            elif item.term.kind == CALL and name in ("i18n_patterns", "format_suffix_patterns"):
                here = here._replace(prefix=["<language>/" if name == "i18n_patterns" else ""])
                for each in item.parts[1:]:
                    self.table.mount(self._patterns(each), here)
        return router

    def _entry(self, router: Router, call: Ref) -> None:
        program, view = self.program, call.given("view", 1)
        routes = program.texts(call.given("route", 0))
        if call.term.text != "path":
            routes = [route.removeprefix("^").removesuffix("$") for route in routes]
        includes = [each for each in program.refs(view, CALL) if each.term.text == "include"]
        for included in (each.given("arg", 0) for each in includes):
            for child in self._included(included) if included else ():
                self.table.mount(child, Mount(router, routes, call.source.path))
        # `admin.site.urls` is a library's list, which is not in the repository.
        if view and not includes and view.term.text != "urls":
            for methods, handler in self._methods(view):
                self.table.declared.append(Declared(router, methods, routes, call, handler))

    def _included(self, ref: Ref) -> list[Router]:
        program = self.program
        is_pair = ref.term.kind == LIST and len(ref.parts) == 2
        if is_pair and ref.parts[0].term.text not in ("path", "re_path"):
            ref = ref.parts[0]  # The patterns, and their app's name.
        modules = [each for each in program.values(ref) if isinstance(each, Module)]
        for name in program.texts(ref):
            modules += program.modules(ref.source.path, name)
        return [r for each in modules for r in self._module(each.path)] or [self._patterns(ref)]

    def _methods(self, view: Ref) -> list[tuple[list[str], Ref | None]]:
        program = self.program
        if not (handler := program.handler(view)):
            return [(["ANY"], None)]
        if handler.term.kind == CLASS:
            own = [([v.upper()], found) for v in VERBS if (found := program.entry(handler, v))]
            # A library's generic view answers methods that the repository does not show.
            is_plain = all(n in ("View", "APIView") or "Mixin" in n for n in self._bases(handler))
            is_open = not is_plain or not own or program.entry(handler, "dispatch")
            return [(["ANY"], handler)] if is_open else [*own]
        for each in (view, *handler.decorators):
            if each.term.text in REQUIRED:
                return [(REQUIRED[each.term.text], handler)]
            if each.term.text in ("require_http_methods", "api_view"):
                return [([w.upper() for w in program.words(each.given(0))] or ["GET"], handler)]
        return [(["ANY"], handler)]

    def _with_bases(self, made: Ref) -> list[Ref]:
        """Return a class and all that it extends."""
        line = [made]
        for each in line:
            bases = each.parts if each.term.kind == CLASS else []
            line += [b for base in bases for b in self.program.refs(base) if b not in line]
        return line

    def _bases(self, made: Ref) -> set[str]:
        return {each.term.text for each in self._with_bases(made) if each.term.kind != CLASS}

    def _registered(self, router: Router, drf: Ref) -> Iterator[Declared]:
        program, made = self.program, self.program.refs(drf, CALL)
        slashes = (each.given("trailing_slash") for each in made)
        end = "" if any(each and each.term.text == "False" for each in slashes) else "/"
        for call in (call for source in self.sources for call in source.calling("register")):
            if not set(made) & set(program.refs(call.receiver)):
                continue
            for viewset in program.refs(call.given("viewset", 1), CLASS):
                lookup = program.entry(viewset, "lookup_url_kwarg", "lookup_field")
                key = "".join(filter(str.isidentifier, program.texts(lookup)[:1])) or "pk"
                for methods, is_one, name, handler in self._actions(viewset):
                    routes = [
                        "/".join(filter(None, [prefix, f"<{key}>" if is_one else "", name]))
                        for prefix in program.texts(call.given("prefix", 0))
                    ]
                    routes = [route and route + end for route in routes]
                    yield Declared(router, methods, routes, call, handler)

    def _actions(self, viewset: Ref) -> Iterator[tuple[list[str], bool, str, Ref]]:
        program, bases = self.program, self._bases(viewset)
        for name, (method, is_one, having) in ACTIONS.items():
            own = program.entry(viewset, name)
            if own or bases & {"ModelViewSet", *having.split()}:
                yield [method], is_one, "", own or viewset
        for made in (each for each in self._with_bases(viewset) if each.term.kind == CLASS):
            for member in filter(None, map(made.given, made.term.named)):
                for action in (each for each in member.decorators if each.term.text == "action"):
                    methods = [word.upper() for word in program.words(action.given("methods"))]
                    detail = action.given("detail")
                    spelled = program.texts(action.given("url_path"))
                    is_one = bool(detail and detail.term.text == "True")
                    yield methods or ["GET"], is_one, spelled[0] or member.term.text, member
