// An object store through one of Arrow's file systems.
#pragma once

#include <arrow/filesystem/filesystem.h>

#include "base/context.h"
#include "base/settings.h"
#include "storage/object_store.h"

namespace bergy {

using FileSystemPtr = std::shared_ptr<arrow::fs::FileSystem>;

struct ArrowCloud {
  // "bucket/key", and what besides the settings chooses the file system.
  std::function<std::pair<std::string, std::string>(const std::string& location)> split;
  std::function<arrow::Result<FileSystemPtr>(const Properties& settings, const std::string& account)> connect;
  std::string advice;  // The settings to check after a failure.
  // Its file system reads from the middle of an object only once it has asked for the size.
  bool asks_size_to_seek = false;
};

std::shared_ptr<ObjectStore> MakeArrowStore(ArrowCloud cloud, SettingsSource settings, Context context);

// "http" and "host:port".
std::pair<std::string, std::string> SchemeAndHost(const std::string& url);

}  // namespace bergy
