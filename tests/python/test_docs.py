"""The package describes itself."""

import inspect
import pkgutil
import re
from importlib import import_module
from pathlib import Path

import pytest

import bergy

PUBLIC_MODULES = [
    each.name for each in pkgutil.iter_modules(bergy.__path__, "bergy.") if "._" not in each.name
]


def test_the_package_is_the_installed_one_and_is_typed():
    folder = Path(bergy.__file__).parent
    assert "site-packages" in folder.parts
    assert (folder / "py.typed").exists()


def test_the_stub_has_all_that_the_extension_has():
    stub = Path(bergy.__file__).with_name("_native.pyi").read_text()
    declared = set(re.findall(r"(?:def|class) (\w+)|^    (\w+): [\w\[\]]+$", stub, re.MULTILINE))
    native = vars(bergy._native)
    classes = [each for name, each in native.items() if isinstance(each, type) and name != "LoadOptions"]
    built = {name for names in [native, *map(vars, classes)] for name in names if not name.startswith("_")}
    assert {"".join(names) for names in declared if not "".join(names).startswith("_")} == built


@pytest.mark.parametrize("name", PUBLIC_MODULES)
def test_all_that_is_public_has_a_docstring(name):
    own = [each for each in vars(import_module(name)).values() if getattr(each, "__module__", None) == name]
    members = [member for each in own if inspect.isclass(each) for member in vars(each).values()]
    described = [getattr(each, "fget", each) for each in own + members]
    public = [
        each
        for each in described
        if (inspect.isfunction(each) or inspect.isclass(each)) and each.__name__[0] != "_"
    ]
    assert [each.__qualname__ for each in public if not each.__doc__] == []
