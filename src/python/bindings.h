// The parts of the module, which python/bergy/_native.pyi describes.
#pragma once

#include "python/calls.h"

namespace bergy::python {

void BindStreams(nb::module_& module);
void BindHeldRows(nb::module_& module);
void BindSchemas(nb::module_& module);
void BindTable(nb::module_& module);
void BindTransaction(nb::module_& module);
void BindWarehouse(nb::module_& module);
void BindSql(nb::module_& module);
void BindMaintenance(nb::module_& module);
void BindTasks(nb::module_& module);

nb::dict DictOf(const Rewritten& counts);
// Of a list of SchemaChange objects.
std::vector<SchemaChange> ChangesIn(const nb::list& held);

}  // namespace bergy::python
