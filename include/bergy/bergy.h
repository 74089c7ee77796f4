// The whole public interface. Start reading at warehouse.h.
//
// These rules hold wherever a header does not say otherwise.
//
// Ownership. Structs are plain values. An argument is borrowed until the call returns, and whatever the
// library needs for longer is copied. A result is the caller's. An accessor that returns a reference or a
// string_view points into its object, so keep that object in a variable.
//
// Threads. A call blocks until its work is done, and may start threads for it. Each class says whether its
// objects can be shared between threads, and free functions can run at once as far as their arguments allow.
// An object that was moved from can only be assigned to or destroyed.
//
// Callbacks. One is called on the caller's thread, one call at a time, and never after the call that it was
// given to has returned. It must not throw, and must copy whatever it keeps of its arguments.
//
// Readers. One that is passed in is read on the caller's thread, and is not closed. One that is returned is
// for one thread at a time, and may outlive the table and the warehouse. Its batches may outlive it, and
// closing or destroying it stops its threads.
#pragma once

// IWYU pragma: begin_exports
#include "bergy/changes.h"
#include "bergy/copy.h"
#include "bergy/ingest.h"
#include "bergy/load.h"
#include "bergy/maintenance.h"
#include "bergy/options.h"
#include "bergy/result.h"
#include "bergy/rows.h"
#include "bergy/scan.h"
#include "bergy/schema.h"
#include "bergy/schema_change.h"
#include "bergy/server.h"
#include "bergy/snapshot.h"
#include "bergy/sql.h"
#include "bergy/stream.h"
#include "bergy/table.h"
#include "bergy/tasks.h"
#include "bergy/transaction.h"
#include "bergy/verify.h"
#include "bergy/view.h"
#include "bergy/warehouse.h"
// IWYU pragma: end_exports
