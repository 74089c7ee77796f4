// The whole public interface. Start reading at warehouse.h.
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
