// Namespaces and tables by name, and loading files.
#include "python/bindings.h"
#include "python/transaction.h"

namespace bergy::python {
namespace {

template <typename Returned, typename... Arguments>
auto AsCall(Result<Returned> (Warehouse::*function)(Arguments...) const) {
  return [function](const Warehouse& warehouse, Arguments... arguments) {
    return CallOn(warehouse, function, arguments...);
  };
}

Warehouse OpenWarehouse(const std::string& warehouse, const std::string& catalog,
                        const Properties& properties, const Properties& relocations, int threads,
                        int64_t memory_limit) {
  Options options{warehouse, catalog, properties, {}, threads, memory_limit};
  for (const auto& [from, to] : relocations) options.relocations.push_back({from, to});
  options.on_warning = QueueWarning;
  return Call(NewCancel(), [&] { return Warehouse::Open(options); });
}

HeldTransaction StageTable(const Warehouse& warehouse, std::string_view name, const Schema& schema,
                           const std::string& partition_by, const std::string& sort_by,
                           const Properties& properties, const std::string& location) {
  const Cancel cancel = NewCancel();
  const TableDefinition definition{schema, partition_by, sort_by, properties, location};
  return {Call(cancel, [&] { return warehouse.CancelledBy(cancel).StageTable(name, definition); }), cancel};
}

void BindLoadOptions(nb::module_& module) {
  nb::class_<LoadOptions>(module, "LoadOptions")
      .def(nb::init<>())
      .def_rw("partition_by", &LoadOptions::partition_by)
      .def_rw("sort_by", &LoadOptions::sort_by)
      .def_rw("properties", &LoadOptions::properties)
      .def_rw("overwrite", &LoadOptions::overwrite)
      .def_rw("key", &LoadOptions::key)
      .def_rw("evolve", &LoadOptions::evolve)
      .def_rw("timezone", &LoadOptions::timezone)
      .def_rw("format", &LoadOptions::format)
      .def_rw("delimiter", &LoadOptions::delimiter)
      .def_rw("encoding", &LoadOptions::encoding)
      .def_rw("skip_lines", &LoadOptions::skip_lines)
      .def_rw("skip_footer", &LoadOptions::skip_footer)
      .def_rw("escape", &LoadOptions::escape)
      .def_rw("null_texts", &LoadOptions::null_texts)
      .def_rw("keep_empty_rows", &LoadOptions::keep_empty_rows)
      .def_rw("decimal_mark", &LoadOptions::decimal_mark)
      .def_rw("date_order", &LoadOptions::date_order)
      .def_rw("epoch_unit", &LoadOptions::epoch_unit)
      .def_rw("types", &LoadOptions::types)
      .def_rw("guess_header", &LoadOptions::guess_header)
      .def_rw("columns", &LoadOptions::columns);
}

}  // namespace

void BindWarehouse(nb::module_& module) {
  BindLoadOptions(module);
  nb::class_<Warehouse>(module, "Warehouse")
      .def_static("open", OpenWarehouse)
      .def("settings", &Warehouse::Settings)
      .def("list_namespaces", AsCall(&Warehouse::ListNamespaces))
      .def("create_namespace", AsCall(&Warehouse::CreateNamespace))
      .def("drop_namespace", AsCall(&Warehouse::DropNamespace))
      .def("namespace_properties", AsCall(&Warehouse::NamespaceProperties))
      .def("update_namespace_properties", AsCall(&Warehouse::UpdateNamespaceProperties))
      .def("list_tables", AsCall(&Warehouse::ListTables))
      .def("list_views", AsCall(&Warehouse::ListViews))
      .def("load_table", AsCall(&Warehouse::LoadTable))
      .def("register_table", AsCall(&Warehouse::RegisterTable))
      .def("rename_table", AsCall(&Warehouse::RenameTable))
      .def("drop_table", AsCall(&Warehouse::DropTable))
      .def("stage_table", StageTable)
      .def("load_files", [](const Warehouse& warehouse, std::string_view table,
                            const std::vector<std::string>& paths, const LoadOptions& options) {
        return CallOn(warehouse, LoadFiles, table, paths, options).table;
      });
}

}  // namespace bergy::python
