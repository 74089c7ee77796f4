// bergy._native. The package in python/bergy is what users see.
#include "python/bindings.h"

// NOLINTNEXTLINE(*-internal-linkage,*-unnecessary-value-param)
NB_MODULE(_native, module) {
  using namespace bergy::python;  // NOLINT(*-using-namespace)
  nb::set_leak_warnings(false);   // What a program holds until it exits is no leak.
  module.def("version", bergy::Version);
  module.def("parse_byte_size", [](std::string_view text) { return OrRaise(bergy::ParseByteSize(text)); });
  module.def("format_byte_size", bergy::FormatByteSize);
  for (const auto bind : {BindStreams, BindHeldRows, BindSchemas, BindTable, BindTransaction, BindWarehouse,
                          BindSql, BindMaintenance, BindTasks})
    bind(module);
}
