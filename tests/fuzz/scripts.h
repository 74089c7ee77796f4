// Seeds that are written by hand. Statements and requests are for SampleTable(3).
#pragma once

#include "fuzz/parts.h"

namespace bergy {

inline std::string OfParts(const std::vector<std::string>& parts) { return Join(parts, kPartMark); }

inline std::vector<std::string> SqlSeeds() {
  return {
      "CREATE TABLE IF NOT EXISTS db.u (a INT NOT NULL COMMENT 'c', b MAP<STRING, ARRAY<DECIMAL(9, 2)>>, g "
      "GEOMETRY, t TIME) "
      "USING iceberg PARTITIONED BY (bucket(4, a)) TBLPROPERTIES ('format-version' = '3'); SHOW CREATE TABLE "
      "db.u",
      "CREATE OR REPLACE TABLE db.t PARTITION BY (s) AS SELECT named_struct('a', 10L) AS n, 'x' AS s, "
      "array(1, 2) AS l",
      "ALTER TABLE db.t ADD COLUMN n.c INT FIRST; ALTER TABLE db.t RENAME COLUMN f TO g; ALTER TABLE db.t "
      "DROP COLUMN u",
      "ALTER TABLE db.t ALTER COLUMN i TYPE BIGINT; ALTER TABLE db.t ALTER COLUMN i SET DEFAULT 4; DESCRIBE "
      "EXTENDED db.t",
      "ALTER TABLE db.t REPLACE PARTITION FIELD days(ts) WITH hour(ts) AS h; ALTER TABLE db.t WRITE ORDERED "
      "BY s NULLS LAST",
      "ALTER TABLE db.t SET TBLPROPERTIES ('write.target-file-size-bytes' = '100'); ALTER TABLE db.t RENAME "
      "TO db.`a b`",
      "ALTER TABLE db.t CREATE BRANCH b RETAIN 7 DAYS WITH SNAPSHOT RETENTION 2 SNAPSHOTS 3 HOURS; "
      "DELETE FROM db.t.branch_b WHERE s <=> 'b'; CALL system.fast_forward('db.t', 'main', 'b')",
      "CREATE TABLE db.u (id INT, s STRING) PARTITIONED BY (s); INSERT OVERWRITE db.u PARTITION (s = 'b') "
      "VALUES (9); TRUNCATE TABLE db.t",
      "BEGIN; UPDATE db.t AS x SET n.b = false, d = nvl(d, 1) * 2 WHERE x.id IN (SELECT id FROM range(3)); "
      "COMMIT",
      "MERGE INTO db.t t USING (SELECT 2 AS id, 'z' AS s) u ON t.id = u.id WHEN MATCHED AND t.f > 0 THEN "
      "UPDATE SET s = u.s "
      "WHEN NOT MATCHED THEN INSERT (id, s) VALUES (u.id, u.s) WHEN NOT MATCHED BY SOURCE THEN DELETE",
      "WITH c AS (FROM db.t VERSION AS OF 'first') SELECT c.*, system.bucket(16, c.id) FROM c LEFT SEMI JOIN "
      "db.t b USING (id) "
      "WHERE ts >= TIMESTAMP '2024-01-15 00:00:00+08:00' AND s LIKE 'a%'",
      "SELECT count(*), min(ts), max(d) FROM db.t FOR SYSTEM_TIME AS OF '2999-01-01' WHERE id BETWEEN 0 AND "
      "9",
      "SET TIME ZONE '+01:00'; EXPLAIN ANALYZE SELECT _file, variant_get(v, '$.a[0]', 'int'), CAST(ns AS "
      "STRING) FROM db.t",
      "CREATE VIEW db.v (a COMMENT 'c') AS SELECT to_date('15.01.2024', 'dd.MM.yyyy'); USE db; FROM v; SHOW "
      "VIEWS; DROP VIEW v",
      "SELECT size(n.l), date_format(ts, 'yyyy-MM'), datediff(ts, ts), nvl2(s, 1, 2), get_json_object('{}', "
      "'$.a') FROM db.t "
      "WHERE s RLIKE '^a' OR ns < TIMESTAMP_NTZ '2024-01-15 10:00:00.123456789'; SELECT collect_set(id) FROM "
      "db.t",
      "CREATE NAMESPACE a.b WITH DBPROPERTIES ('k' = 'v'); SHOW TABLES IN db LIKE 't*'; DROP NAMESPACE db "
      "CASCADE",
      "CALL system.rewrite_data_files('db.t', strategy => 'sort', sort_order => 'zorder(id, s)', options => "
      "map('rewrite-all', 'true'))",
      "CALL system.expire_snapshots('db.t', older_than => now(), retain_last => 1); FROM db.t.all_files; "
      "DROP TABLE db.t PURGE"};
}

inline std::vector<std::string> RequestSeeds() {
  const std::string table = "/v1/namespaces/db/tables/t";
  const std::string schema =
      R"({"type": "struct", "identifier-field-ids": [1], "fields": [{"id": 1, "name": "id", "required": true, "type": "long"},
      {"id": 30, "name": "l", "required": false, "type": {"type": "list", "element-id": 31, "element-required": true, "element": "fixed[2]"}}]})";
  const std::string spec =
      R"({"fields": [{"source-id": 1, "field-id": 1005, "name": "b", "transform": "bucket[4]"}]})";
  const std::string order =
      R"({"order-id": 1, "fields": [{"source-id": 1, "transform": "identity", "direction": "asc", "null-order": "nulls-last"}]})";
  const std::string version =
      R"({"version-id": 2, "schema-id": 0, "timestamp-ms": 1, "summary": {}, "default-namespace": ["db"],
      "representations": [{"type": "sql", "dialect": "spark", "sql": "SELECT 1"}]})";
  return {
      OfParts({"POST /v1/namespaces", R"({"namespace": ["a", "b"], "properties": {"k": "v"}})",
               "POST /v1/namespaces/a%1Fb/properties", R"({"removals": ["k"], "updates": {"l": "w"}})",
               "GET /v1/namespaces?parent=a&pageSize=1&pageToken=", "", "DELETE /v1/namespaces/a%1Fb", ""}),
      OfParts(
          {"POST /v1/namespaces/db/tables",
           std::format(
               R"({{"name": "u", "stage-create": false, "schema": {}, "partition-spec": {}, "write-order": {}, "properties": {{"format-version": "1"}}}})",
               schema, spec, order)}),
      OfParts(
          {"POST " + table,
           std::format(
               R"({{"requirements": [{{"type": "assert-current-schema-id", "current-schema-id": 1}}], "updates": [
          {{"action": "add-schema", "schema": {}}}, {{"action": "set-current-schema", "schema-id": -1}},
          {{"action": "add-spec", "spec": {}}}, {{"action": "set-default-spec", "spec-id": -1}},
          {{"action": "add-sort-order", "sort-order": {}}}, {{"action": "set-default-sort-order", "sort-order-id": -1}},
          {{"action": "remove-schemas", "schema-ids": [0]}}]}})",
               schema, spec, order),
           "GET /console/api/db/t/overview", ""}),
      OfParts({"POST /v1/transactions/commit",
               R"({"table-changes": [{"identifier": {"namespace": ["db"], "name": "t"},
          "requirements": [{"type": "assert-ref-snapshot-id", "ref": "b", "snapshot-id": null}], "updates": [
          {"action": "add-snapshot", "snapshot": {"snapshot-id": 5, "parent-snapshot-id": 4, "sequence-number": 9, "timestamp-ms": 1,
           "manifest-list": "/t/metadata/list.avro", "first-row-id": 100, "added-rows": 1, "summary": {"operation": "append", "total-records": "1"}}},
          {"action": "set-snapshot-ref", "ref-name": "b", "snapshot-id": 5, "type": "branch", "max-ref-age-ms": 5},
          {"action": "set-partition-statistics", "partition-statistics": {"snapshot-id": 5, "statistics-path": "/t/s", "file-size-in-bytes": 1}},
          {"action": "set-properties", "updates": {"write.data.path": "/t/d"}}, {"action": "set-location", "location": "/t/x"}]}]})",
               "GET " + table + "?snapshots=refs", "", "GET /console/api/db/t/snapshots?offset=0", ""}),
      OfParts({"POST " + table + "/plan",
               R"({"case-sensitive": false, "stats-fields": ["ID"], "filter": {"type": "or",
          "left": {"type": "in", "term": "d", "values": ["1.00", "2.00"]}, "right": {"type": "not", "child": {"type": "lt", "term": "ts", "value": 5}}}})",
               "POST " + table + "/metrics",
               R"({"report-type": "scan-report", "metrics": {"result-data-files": {"value": 1}}})"}),
      OfParts(
          {"POST /v1/namespaces/db/views",
           std::format(R"({{"name": "w", "schema": {}, "view-version": {}, "properties": {{}}}})", schema,
                       version),
           "POST /v1/views/rename",
           R"({"source": {"namespace": ["db"], "name": "w"}, "destination": {"namespace": ["db"], "name": "x"}})"}),
      OfParts({"POST /v1/namespaces/db/views/v",
               std::format(R"({{"updates": [{{"action": "add-view-version", "view-version": {}}},
          {{"action": "set-current-view-version", "view-version-id": -1}}, {{"action": "set-properties", "updates": {{"version.history.num-entries": "1"}}}}]}})",
                           version)}),
      OfParts({"GET /console/api/db/t/pruning?filter=id+%3E+1&at=first", "",
               "GET /console/api/db/t/files?manifest=0&offset=0", "",
               "DELETE " + table + "?purgeRequested=true", ""})};
}

inline std::vector<std::string> LoadSeeds() {
  return {
      OfParts({"a.csv", "id,when,price,note\n1,2024-01-15 10:00:00Z,1.50,\"a \"\"b\"\"\nc\"\n2,,-3e2,\n"}),
      OfParts({"a.csv",
               "\xEF\xBB\xBFsep=;\r\nSales\r\n\r\nday;sum;ok\r\n15.01.2024;1.234,50;TRUE\r\n31.12.2023;7,25;"
               "false\r\n"}),
      OfParts({"escaped.csv", "id,s\n1,\"a \\\"b\\\"\"\n,\n2,c\nTotal,2\n"}),
      OfParts({"a.json",
               R"([{"id": 1, "n": {"l": [1, 2.5], "t": "10:00:00"}}, {"id": 2, "n": null, "s": "\u00e9"}])"}),
      OfParts({"a.json", "{\"a\": [[1], []], \"d\": \"2024-01-15\"}\n{\"b\": {\"c\": true}}\n"}),
      OfParts(
          {"events.jsonl",
           R"({"schema": {"type": "struct", "fields": [{"field": "after", "type": "struct", "fields": [)"
           R"({"field": "id", "type": "int32"}, {"field": "t", "type": "int64", "name": "io.debezium.time.MicroTimestamp"},)"
           R"({"field": "m", "type": "bytes", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}}]}]},)"
           R"("payload": {"op": "c", "after": {"id": 1, "t": 5, "m": "AQI="}}})"}),
      OfParts({"events.jsonl",
               "{\"op\": \"c\", \"after\": {\"id\": 1, \"s\": \"a\"}}\n{\"op\": \"u\", \"before\": {\"id\": "
               "1}, \"after\": {\"id\": 2}}\n"})};
}

}  // namespace bergy
