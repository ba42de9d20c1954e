"""Flask's own route table, as JSON. Run in the application's folder, with its interpreter:

PYTHON flask_routes.py MODULE:APP_OR_FACTORY OUTPUT
"""

import inspect
import json
import sys
from importlib import import_module
from pathlib import Path

from flask import Flask

sys.path.insert(0, ".")
module, _, name = sys.argv[1].partition(":")
app = getattr(import_module(module), name)
app = app if isinstance(app, Flask) else app()
rows = []
for rule in app.url_map.iter_rules():
    view = app.view_functions[rule.endpoint]
    view = inspect.unwrap(getattr(view, "view_class", view))
    # Flask adds these two by itself.
    methods = sorted(rule.methods - {"HEAD", "OPTIONS"}) or sorted(rule.methods)
    file = inspect.getsourcefile(view)
    rows += [
        {"method": m, "route": rule.rule, "file": file, "name": view.__name__} for m in methods
    ]
Path(sys.argv[2]).write_text(json.dumps(rows), encoding="utf-8")
