#include "cli/load_options.h"

#include "cli/argument_values.h"

namespace bergy::cli {

CLI::Option* AddPairs(CLI::App& command, const std::string& name, Properties& pairs,
                      const std::string& help) {
  return command
      .add_option_function<std::vector<std::string>>(
          name, [&pairs](const std::vector<std::string>& given) { pairs = PropertiesOf(given); }, help)
      ->check(KeyValue())
      ->allow_extra_args(false)
      ->type_name("KEY=VALUE");
}

void AddLoadOptions(CLI::App& command, LoadOptions& options) {
  command.add_option("--partition-by", options.partition_by, "Such as 'day(ts), bucket(16, id)'");
  command.add_option("--sort-by", options.sort_by, "Such as 'ts DESC, id'");
  AddPairs(command, "--property", options.properties, "A table property");
  command
      .add_option("--key", options.key, "Upsert: replace the rows that have the same values of these columns")
      ->delimiter(',')
      ->transform([](const std::string& column) { return CLI::detail::trim_copy(column); })
      ->allow_extra_args(false)
      ->type_name("COLS");
  command.add_flag("--evolve", options.evolve, "Add the columns that the table lacks, and widen narrow ones");
  AddPairs(command, "--type", options.types, "Of a new column, such as zip=string")->type_name("COL=TYPE");

  const std::string group = "How to read the input";
  const auto add_choice = [&](const std::string& name, std::string& value, const std::string& help,
                              const std::vector<std::string>& words) {
    command.add_option(name, value, help)->check(CLI::IsMember(words))->type_name("")->group(group);
  };
  add_choice("--input-format", options.format, "Default: by content and name",
             {"parquet", "orc", "avro", "arrow", "csv", "tsv", "json", "jsonl"});
  command.add_option("--encoding", options.encoding, "Of text, such as windows-1250 (default: by content)")
      ->group(group);
  command.add_option("--timezone", options.timezone, "Of times that have none (default UTC)")->group(group);
  add_choice("--date-order", options.date_order, "Of dates such as 01/02/2024", {"dmy", "mdy", "ymd"});
  add_choice("--decimal", options.decimal_mark, "The mark in numbers such as 1,234", {"point", "comma"});
  add_choice("--epoch", options.epoch_unit, "The unit of numbers that stand for times",
             {"s", "ms", "us", "ns"});
  command.add_option("--delimiter", options.delimiter, "Of CSV: one character, or tab (default: by content)")
      ->group(group);
  command
      .add_option("--escape", options.escape,
                  R"(Of CSV: what precedes a quote within quotes, such as Spark's \)")
      ->type_name("CHAR")
      ->group(group);
  command.add_option("--skip-lines", options.skip_lines, "Of CSV: how many lines are above the header")
      ->check(CLI::Range(0, INT32_MAX).description(""))
      ->each([&options](const std::string&) { options.guess_header = false; })
      ->group(group);
  command.add_option("--columns", options.columns, "Of CSV without a header: their names")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("COLS")
      ->group(group);
  command.add_option("--null", options.null_texts, "Of CSV: a cell that means null, such as NA")
      ->allow_extra_args(false)
      ->group(group);
  command.add_flag("--keep-empty-rows", options.keep_empty_rows, "Of CSV: load them as rows of nulls")
      ->group(group);
}

}  // namespace bergy::cli
