// The header of a Parquet page, from Thrift's compact encoding.
#pragma once

#include <parquet/types.h>

#include <optional>
#include <string_view>

namespace bergy {

// No size or count is negative.
struct PageHeader {
  int64_t own_bytes = 0;
  parquet::PageType::type type = parquet::PageType::UNDEFINED;
  int32_t plain_bytes = 0;
  int32_t stored_bytes = 0;
  std::optional<uint32_t> crc;

  int32_t values = 0;
  parquet::Encoding::type encoding = parquet::Encoding::UNDEFINED;
  // Of a data page of version 1.
  parquet::Encoding::type definition_encoding = parquet::Encoding::UNDEFINED;
  parquet::Encoding::type repetition_encoding = parquet::Encoding::UNDEFINED;
  // Of one of version 2, whose levels come first and are never compressed.
  int32_t nulls = 0;
  int32_t rows = 0;
  int32_t definition_bytes = 0;
  int32_t repetition_bytes = 0;
  bool is_compressed = true;
};

// Nothing if the bytes do not begin with a whole and sound header.
std::optional<PageHeader> ParsePageHeader(std::string_view bytes);

}  // namespace bergy
