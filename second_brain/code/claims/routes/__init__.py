"""The provider of routes, GraphQL resolvers, and the requests that reach them.

`syntax` turns a file into `terms`, `program` says what a term may be, and the frameworks' modules
read routes from that. They are imported late, because the blast radius needs only `matching`.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from second_brain.claims import Claim
    from second_brain.code.claims.view import View

FRAMEWORKS = "Flask, FastAPI, Django, Express, Hono, Next.js, net/http, gin and axum"


def applies(view: "View") -> bool:
    from second_brain.code.claims.routes import syntax

    has_source = any(file.language in syntax.FAMILIES for file in view.code.files.values())
    return has_source or bool(view.named("*.graphql", "*.gql"))


def extract(view: "View") -> list["Claim"]:
    """One claim for each id. Two applications in one file with the same route are no conflict."""
    from second_brain.code.claims.routes import provider

    first: dict[str, Claim] = {}
    for claim in sorted(provider.claims(view), key=lambda claim: claim.line):
        first.setdefault(claim.id, claim)
    return list(first.values())
