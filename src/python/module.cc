// bergy._native. The package in python/bergy is what users see.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string_view.h>

#include "bergy/options.h"

NB_MODULE(_native, module) { module.def("version", bergy::Version); }
