"""FastAPI's own route table, as JSON. Run in the application's folder, with its interpreter:

PYTHON fastapi_routes.py MODULE:APP OUTPUT
"""

import inspect
import json
import sys
from importlib import import_module
from pathlib import Path

from fastapi import routing

sys.path.insert(0, ".")
module, _, name = sys.argv[1].partition(":")
app = getattr(import_module(module), name)
rows = []
# Newer releases keep an included router whole, and have a function that flattens it.
for route in getattr(routing, "iter_route_contexts", iter)(app.routes):
    if endpoint := getattr(route, "endpoint", None):
        view = inspect.unwrap(endpoint)
        known = {"route": route.path, "file": inspect.getsourcefile(view), "name": view.__name__}
        rows += [{"method": m, **known} for m in getattr(route, "methods", None) or ["WEBSOCKET"]]
Path(sys.argv[2]).write_text(json.dumps(rows), encoding="utf-8")
