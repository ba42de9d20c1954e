"""Routes have their whole paths, and requests are matched to their handlers."""

import pytest
from codebase import ask, write

from second_brain.code.claims import compiler
from second_brain.code.claims.routes import sources
from second_brain.code.claims.routes.matching import clients_of, fits
from second_brain.code.map import database

API = """
    from fastapi import FastAPI
    app = FastAPI()
    @app.get("/api/users/{id}")
    def one(id): pass
    @app.get("/api/users/me")
    def me(): pass
    @app.post("/api/users")
    def create(): pass
    """


@pytest.fixture
def compiled(world):
    def run(files):
        write(world.project, files)
        brain = ask(world, compiler.current, ["behaviour"])
        assert [report.error for report in brain.reports if report.name == "routes"] == [""]
        return brain

    return run


def table(brain, kind="route"):
    rows = (claim.data for claim in brain.of(kind))
    return {f"{r['method']} {r['route']}": r["handler"].partition("#")[2] for r in rows}


def reached(brain):
    return {
        claim.name: [each["handler"].partition("#")[2] for each in claim.data["handlers"]]
        for claim in brain.of("request")
    }


def test_flask_follows_blueprints_into_a_factory(compiled):
    files = {
        "shop/__init__.py": """
            from flask import Flask
            def create():
                app = Flask(__name__)
                from shop.api import bp as api
                app.register_blueprint(api, url_prefix="/v2")
            """,
        "shop/api/__init__.py": """
            from flask import Blueprint
            bp = Blueprint("api", __name__, url_prefix="/replaced")
            carts = Blueprint("carts", __name__, url_prefix="/carts")
            bp.register_blueprint(carts)
            """,
        "shop/api/views.py": """
            from . import bp, carts
            @carts.route("/<int:id>", methods=["GET", "PUT"])
            def cart(id): pass
            class Tax(MethodView):
                def post(self): pass
            bp.add_url_rule("/tax", view_func=Tax.as_view("tax"))
            from flask_restx import Api, Namespace
            tags = Namespace("tags")
            Api(bp).add_namespace(tags)
            @tags.route("/all")
            class Tags(Resource):
                def get(self): pass
            @cache.get("/no-router")
            def other(): pass
            """,
    }
    assert table(compiled(files)) == {
        "GET /v2/carts/<int:id>": "cart",
        "PUT /v2/carts/<int:id>": "cart",
        "GET /v2/tags/all": "Tags.get",
        "POST /v2/tax": "Tax.post",
    }


def test_fastapi_takes_prefixes_from_constants_and_admits_what_it_cannot_know(compiled):
    brain = compiled(
        {
            "config.py": "class Settings:\n    API: str = '/api'\nsettings = Settings()",
            "users.py": """
                from fastapi import APIRouter
                late = APIRouter(prefix="/users")
                router = APIRouter(prefix="/users")
                loose = APIRouter()
                @router.get("/{id}")
                @late.get("/{id}")
                def one(id): pass
                @loose.get("/loose")
                def lost(): pass
                """,
            "main.py": """
                import fastapi, users
                from config import settings
                app = fastapi.FastAPI()
                app.include_router(users.router, prefix=f"{settings.API}/v1")
                app.include_router(users.late, prefix=compute())
                """,
        }
    )
    assert {claim.id: claim.data["doubt"] for claim in brain.of("route")} == {
        "route:GET /api/v1/users/{id} (users.py)": "",
        "route:GET /…/users/{id} (users.py)": "part of it is set at run time",
        "route:GET /loose (users.py)": "where it is mounted was not found",
    }


def test_django_follows_includes_views_and_viewsets(compiled):
    files = {
        "urls.py": """
            from django.urls import include, path
            urlpatterns = [path("admin/", admin.site.urls), path("shop/", include("shop.urls"))]
            """,
        "shop/urls.py": """
            from . import views
            router = DefaultRouter()
            router.register("tags", views.Tags)
            urlpatterns = [path("cart/<int:id>/", views.Cart.as_view())]
            urlpatterns += [re_path(r"^pay/$", login_required(views.pay))]
            urlpatterns.append(path("api/", include(router.urls)))
            """,
        "shop/views.py": """
            class Cart(View):
                def get(self, request): pass
            @require_POST
            def pay(request): pass
            class Tags(viewsets.ReadOnlyModelViewSet):
                @action(detail=True, methods=["post"])
                def merge(self, request): pass
            """,
    }
    assert table(compiled(files)) == {
        "GET /shop/cart/<int:id>/": "Cart.get",
        "POST /shop/pay/": "pay",
        "GET /shop/api/tags/": "Tags",
        "GET /shop/api/tags/<pk>/": "Tags",
        "POST /shop/api/tags/<pk>/merge/": "Tags.merge",
    }


def test_express_and_hono_follow_mounts_and_chains(compiled):
    files = {
        "app.js": """
            const app = require('express')()
            app.use('/users', auth, require('./users'))
            require('./health')(app)
            app.get('env')
            """,
        "health.js": "module.exports = function (app) { app.all('/health', (q, s) => {}) }",
        "users.js": """
            const { Router } = require('express')
            const router = Router()
            router.get('/', list)
            router.route('/:id').put(auth, save).delete(save)
            function list() {}
            const save = () => {}
            module.exports = router
            """,
        "books.ts": """
            import { Hono } from 'hono'
            export default new Hono().get('/:id', (c) => c.get('/no', 1)).post((c) => 1)
            """,
        "main.ts": """
            import { Hono } from 'hono'
            import books from './books'
            const app = new Hono<Env>().basePath('/api')
            app.route('/books', books)
            """,
    }
    assert table(compiled(files)) == {
        "ANY /health": "",
        "GET /users": "list",
        "PUT /users/:id": "save",
        "DELETE /users/:id": "save",
        "GET /api/books/:id": "",
        "POST /api/books/:id": "",
    }


def test_next_routes_come_from_the_places_of_files(compiled):
    files = {
        "web/package.json": '{"dependencies": {"next": "15"}}',
        "web/src/app/api/[id]/route.ts": "export async function DELETE() {}",
        "web/src/app/(shop)/cart/page.tsx": "export default function Cart() {}",
        "web/pages/api/old/index.js": "export default function old() {}",
        "web/pages/_app.js": "export default function App() {}",
        "other/pages/about.js": "export default function About() {}",
    }
    expected = {"DELETE /api/[id]": "DELETE", "GET /cart": "Cart", "ANY /api/old": "old"}
    assert table(compiled(files)) == expected


def test_go_follows_groups_into_functions(compiled):
    files = {
        "go.mod": "module example.com/shop",
        "main.go": """
            package main
            import ("net/http"; "github.com/gin-gonic/gin"; "example.com/shop/users")
            const prefix = "/api"
            func main() {
                r := gin.Default()
                users.Register(r.Group(prefix).Group("/users"))
                mux := http.NewServeMux()
                mux.HandleFunc("POST /items/{id}", item)
                http.Handle("/v1/", http.StripPrefix("/v1", mux))
                http.HandleFunc("/ping", item)
            }
            func item(w http.ResponseWriter, r *http.Request) {}
            """,
        "users/users.go": """
            package users
            import "github.com/gin-gonic/gin"
            type Handler struct{}
            func (h *Handler) One(c *gin.Context) {}
            func Register(g *gin.RouterGroup) {
                h := &Handler{}
                g.GET("/:id", h.One)
            }
            """,
    }
    assert table(compiled(files)) == {
        "GET /api/users/:id": "Handler.One",
        "POST /v1/items/{id}": "item",
        "ANY /ping": "item",
    }


def test_axum_follows_nest_and_merge(compiled):
    files = {
        "Cargo.toml": '[package]\nname = "shop"',
        "src/main.rs": """
            use axum::{routing::get, Router};
            mod users;
            fn main() {
                let api = Router::new().merge(users::routes()).layer(trace());
                let app = Router::new().route("/", get(|| async {})).nest("/api", api);
                axum::serve(listener, app);
            }
            """,
        "src/users.rs": """
            pub fn routes() -> Router { Router::new().route("/users/{id}", get(one).put(save)) }
            async fn one() {}
            async fn save() {}
            """,
    }
    expected = {"GET /": "", "GET /api/users/{id}": "one", "PUT /api/users/{id}": "save"}
    assert table(compiled(files)) == expected


def test_requests_reach_handlers_in_another_language(compiled):
    brain = compiled(
        {
            "api.py": API,
            "http.ts": """
                import axios from 'axios'
                export const http = axios.create({ baseURL: '/api' })
                export function send(path, options) { return fetch(`/api${path}`, options) }
                """,
            "a.ts": """
                import ky from 'ky'
                import { http, send } from './http'
                function byFetch(id) { fetch(`/api/users/${id}?full=1`) }
                function byInstance() { http.get<User>('/users/me') }
                function byKy() { ky.create({ prefixUrl: '/api' }).post('users') }
                function byWrapper() { send('/users', { method: 'POST' }) }
                function byBase() { fetch(process.env.API + '/users/me') }
                function elsewhere() { fetch('https://example.com/api/users/me') }
                function wrongMethod() { fetch('/api/users', { method: 'DELETE' }) }
                function noRequest(cache) { cache.get('/api/users/me') }
                """,
        }
    )
    assert reached(brain) == {
        "GET /api/users/{} (a.ts#byFetch)": ["one"],
        "GET /api/users/me (a.ts#byInstance)": ["me"],
        "POST /api/users (a.ts#byKy)": ["create"],
        "POST /api/users (a.ts#byWrapper)": ["create"],
        "GET /users/me (a.ts#byBase)": ["me"],
        "GET /api/users/me (a.ts#elsewhere)": [],
        "DELETE /api/users (a.ts#wrongMethod)": [],
    }
    site = {"path": "a.ts", "line": 3, "symbol": "byFetch", "route": "GET /api/users/{}"}
    assert clients_of(brain, set(), {"api.py#one"}) == [site | {"method": "derived"}]
    assert len(clients_of(brain, {"api.py"}, set())) == 5


def test_the_callers_of_a_generated_client_make_its_requests(compiled):
    files = {
        "api.py": API,
        "sdk.ts": """
            // @generated
            export class Users {
              static one(id) { return request(Api, { method: 'GET', url: '/api/users/{id}' }) }
            }
            """,
        "page.tsx": "import { Users } from './sdk'\nconst Page = () => <a b={Users.one(1)} />",
    }
    assert reached(compiled(files)) == {
        "GET /api/users/{} (sdk.ts#Users.one)": ["one"],
        "GET /api/users/{} (page.tsx#Page)": ["one"],
    }


def test_graphql_operations_reach_their_resolvers(compiled):
    files = {
        "a.py": """
            import strawberry
            @strawberry.type
            class Query:
                @strawberry.field
                def all_books(self): pass
            """,
        "b.py": """
            import graphene
            class Add(graphene.Mutation):
                def mutate(root, info): pass
            class Mutation(graphene.ObjectType):
                add_book = Add.Field()
            class Query(graphene.ObjectType):
                shelf = graphene.String()
                def resolve_shelf(root, info): pass
            """,
        "c.py": """
            from ariadne import QueryType
            query = QueryType()
            @query.field("me")
            def who(*_): pass
            """,
        "d.js": "function tags() {}\nexport default { Query: { tags } }",
        "ui.ts": "const Q = gql`query A($n: Int) { mine: allBooks(n: {a: 1}) { tags } shelf me }`",
        "ui.graphql": "fragment F on B { me }\nmutation { addBook { ...F } }\n{ tags gone }",
        "schema.graphql": "type Query { me: String }",
    }
    found = {name.split()[1]: handlers for name, handlers in reached(compiled(files)).items()}
    assert found == {
        "Query.allBooks": ["Query.all_books"],
        "Query.shelf": ["Query.resolve_shelf"],
        "Query.me": ["who"],
        "Query.tags": ["tags"],
        "Query.gone": [],
        "Mutation.addBook": ["Add.mutate"],
    }


@pytest.mark.parametrize(
    ("route", "path", "expected"),
    [
        ("/users/<int:id>/", "/users/{}", True),
        ("/users/:id", "https://example.com/users/7?a=b", True),
        ("/users/me", "/users/{}", False),
        ("/users/{id}", "/users", False),
        ("/users/:id?", "/users", True),
        ("/users/:id{[0-9]{2}}", "/users/12", True),
        (r"/users/(?P<id>[^/]+)/a\.json", "/users/7/a.json", True),
        ("/files/[...path]", "/files/a/b", True),
        ("/files/*path", "/other/a", False),
        ("/…/users", "/api/v1/users", True),
    ],
)
def test_a_path_fits_a_route_in_any_spelling(route, path, expected):
    assert fits(route, path) is expected


def test_a_malformed_file_loses_nothing_else_and_an_edit_is_seen(compiled):
    broken = {"a.js": "app.get('/a', " + "(" * 3000, "b.py": "@app.get(\nurlpatterns = [path("}
    assert len(table(compiled({"api.py": API, **broken}))) == 3
    assert "POST /api/people" in table(compiled({"api.py": API.replace("users", "people")}))


def test_no_other_string_of_a_file_is_stored(world, compiled):
    compiled({"api.py": API + "API_KEY = 'hunter2'\n    login('ann', 'hunter2')"})
    kept = ask(world, lambda code: database.unpack(database.get(code.db, sources.KEY)))
    assert b"/api/users" in kept["api.py"][1]
    assert b"hunter2" not in kept["api.py"][1]


def test_the_command_leaves_out_tests_and_says_when_there_is_nothing(world):
    write(world.project, {"tests/test_api.py": API})
    assert "No routes were found. These frameworks are read: Flask" in world.sb("code", "routes")
    first = world.json("code", "routes", "--tests")["routes"][0]
    assert (first["method"], first["route"], first["line"]) == ("POST", "/api/users", 7)


def test_a_key_in_a_short_path_is_not_stored(world):
    key = "AKIA" + "IOSFODNN7QWERTYU"
    write(world.project, {"a.js": f"fetch('/{key}')"})
    assert key not in world.sb("code", "routes", "--requests")
    kept = str(ask(world, lambda code: database.load(code.db, sources.KEY)))
    assert "fetch" in kept
    assert key not in kept
