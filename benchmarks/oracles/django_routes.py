"""Django's own route table, as JSON. Run in the application's folder, with its interpreter:

PYTHON django_routes.py SETTINGS_MODULE OUTPUT

The table has no methods, so every row says ANY.
"""

import inspect
import json
import os
import sys
from pathlib import Path

import django
from django.urls import get_resolver


def walk(patterns, prefix):
    for each in patterns:
        route = prefix + str(each.pattern).removeprefix("^").removesuffix("$")
        if hasattr(each, "url_patterns"):
            yield from walk(each.url_patterns, route)
            continue
        view = getattr(each.callback, "cls", None) or getattr(each.callback, "view_class", None)
        view = inspect.unwrap(view or each.callback)
        view = view if hasattr(view, "__name__") else type(view)
        file = inspect.getsourcefile(view)
        yield {"method": "ANY", "route": route, "file": file, "name": view.__name__}


sys.path.insert(0, ".")
os.environ["DJANGO_SETTINGS_MODULE"] = sys.argv[1]
django.setup()
rows = list(walk(get_resolver().url_patterns, "/"))
Path(sys.argv[2]).write_text(json.dumps(rows), encoding="utf-8")
