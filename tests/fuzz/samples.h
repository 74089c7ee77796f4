// The tables that seeds are made from.
#pragma once

#include "fuzz/sandbox.h"

namespace bergy {

// db.t, with as many of the format's features as its version has. Its location is /t.
inline std::string SampleTable(int version, std::string_view file_format = "parquet") {
  const bool is_new = version > 2;
  return std::format(R"(
    CREATE TABLE db.t (id BIGINT NOT NULL, s STRING, ts TIMESTAMP, d DECIMAL(20, 2), f DOUBLE, u UUID,
                       n STRUCT<b: BOOLEAN, l: ARRAY<DATE>, m: MAP<STRING, FIXED(2)>>)
      PARTITIONED BY (days(ts), truncate(1, s)) LOCATION '/t' WRITE ORDERED BY (id DESC)
      TBLPROPERTIES ('format-version' = '{}', 'write.format.default' = '{}', 'write.delete.mode' = '{}');
    INSERT INTO db.t SELECT id, 'a' || id, TIMESTAMP '2024-01-15', id / 4, id, uuid(),
      {{'b': true, 'l': [DATE '2024-01-15', NULL], 'm': map('k', X'00FF')}} FROM range(5);
    ALTER TABLE db.t CREATE TAG first;
    ALTER TABLE db.t ADD PARTITION FIELD bucket(2, id);
    ALTER TABLE db.t ADD COLUMNS (i INT{});
    DELETE FROM db.t WHERE id = 1;
    INSERT INTO db.t (id, s, i{}) VALUES (7, 'b', 8{}))",
                     version, file_format, version > 1 ? "merge-on-read" : "copy-on-write",
                     is_new ? " DEFAULT 3, v VARIANT, ns TIMESTAMP_NS" : "", is_new ? ", v" : "",
                     is_new ? R"(, '{"a": [1, 2.5, "x"]}')" : "");
}

inline std::vector<std::string> FilesEndingIn(std::string_view ending, std::string_view script) {
  const Sandbox sandbox(script);
  std::vector<std::string> files;
  for (const auto& [location, bytes] : sandbox.files()) {
    if (location.ends_with(ending) && (ending != ".avro" || location.contains("/data/")))
      files.push_back(bytes);
  }
  return files;
}

}  // namespace bergy
