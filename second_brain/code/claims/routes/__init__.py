"""Finding HTTP routes, GraphQL resolvers, and the requests that reach them.

`provider` is the way in. `syntax` turns a file into `terms`, `program` works out what value a term
may have, and `routers`, `django`, `nextjs`, `graphql` and `clients` read routes and requests from
that. `matching` compares a requested path with a route, and needs none of the others.
"""
