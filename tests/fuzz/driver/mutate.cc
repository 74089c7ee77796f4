#include "fuzz/driver/mutate.h"

#include "fuzz/parts.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* bytes, size_t size, size_t room);

namespace bergy {
namespace {

std::string WithBytesMutated(std::string bytes) {
  const size_t size = bytes.size();
  bytes.resize(size + 64);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size, bytes.size()));
  return bytes;
}

int64_t AwkwardNumber(Dice& dice) {
  return dice.OneOf<int64_t>({0, 1, 2, 3, -1, -2, 39, 1000, 1 << 16, 1 << 24, INT32_MAX, INT32_MIN,
                              int64_t{1} << 32U, int64_t{1} << 40U, int64_t{1} << 62U, INT64_MAX,
                              INT64_MAX - 1, INT64_MIN});
}

void CollectNodes(Json& json, std::vector<Json*>& nodes) {
  nodes.push_back(&json);
  for (Json& item : json.items) CollectNodes(item, nodes);
}

void MutateJson(Json& root, Dice& dice) {
  std::vector<Json*> nodes;
  CollectNodes(root, nodes);
  // Numbers are few among the nodes, and most of what can go wrong.
  const auto is_number = [](const Json* each) { return each->kind == Json::Kind::kNumber; };
  if (dice.Below(3) == 0 && std::ranges::any_of(nodes, is_number))
    std::erase_if(nodes, std::not_fn(is_number));
  Json& node = *dice.OneOf(nodes);
  const int choice = dice.Below(4);
  if (choice == 0) {
    // Another of its kind, so that ids come to refer to each other, and types take each other's place.
    if (dice.Below(4) > 0) std::erase_if(nodes, [&](const Json* other) { return other->kind != node.kind; });
    node = Json(*dice.OneOf(nodes));
  } else if (!node.items.empty()) {
    const int at = dice.Below(node.items.size());
    if (choice == 1) node.items.push_back(Json(node.items[at]));
    if (choice == 1 && !node.keys.empty()) node.keys.push_back(WithBytesMutated(node.keys[at]));
    if (choice > 1) node.items.erase(node.items.begin() + at);
    if (choice > 1 && !node.keys.empty()) node.keys.erase(node.keys.begin() + at);
  } else if (node.kind == Json::Kind::kBoolean) {
    node = Json::Boolean(node.text != "true");
  } else if (node.kind == Json::Kind::kNumber || ParseNumber<int64_t>(node.text)) {
    node.text = std::to_string(AwkwardNumber(dice));
  } else {
    node = Json::String(WithBytesMutated(node.text));
  }
}

void MutateVarint(std::string& bytes, Dice& dice) {
  const auto goes_on = [&](size_t at) {
    return at < bytes.size() && static_cast<uint8_t>(bytes[at]) >= 0x80;
  };
  size_t begin = dice.Below(bytes.size());
  while (begin > 0 && goes_on(begin - 1)) --begin;
  size_t end = begin;
  while (goes_on(end)) ++end;
  std::string number;
  PutLong(number, AwkwardNumber(dice));
  bytes.replace(begin, end + 1 - begin, number);
}

// Takes one out, or puts a number or another of them in its place.
std::string WithTokenMutated(const std::string& text, Dice& dice) {
  const std::vector<Token> tokens = Tokenize(text);
  if (tokens.empty()) return text;
  const Token& token = dice.OneOf(tokens);
  std::string other(dice.Below(3) == 0 ? "" : dice.OneOf(tokens).text);
  if (token.kind == Token::Kind::kNumber) other = std::to_string(AwkwardNumber(dice));
  return std::string(text).replace(token.text.data() - text.data(),
                                   dice.Below(3) == 0 ? 0 : token.text.size(), other + " ");
}

}  // namespace

std::string Mutated(std::string_view input, unsigned seed) {
  Dice dice(seed);
  std::vector<std::string> parts = PartsOf(input);
  if (parts.empty()) parts.emplace_back();
  // In a table, which has many parts, the metadata file deserves more than its share.
  const auto metadata =
      std::ranges::find_if(parts, [](const std::string& part) { return part.contains("format-version"); });
  std::string& part =
      metadata != parts.end() && dice.Below(3) == 0 ? *metadata : parts[dice.Below(parts.size())];
  const int choice = dice.Below(8);
  if (Result<Json> json = ParseJson(part); json && choice > 0) {
    MutateJson(*json, dice);
    part = ToString(*json);
  } else if (choice < 4 || part.empty()) {
    part = WithBytesMutated(std::move(part));
  } else if (part.contains('\0')) {
    MutateVarint(part, dice);
  } else {
    part = WithTokenMutated(part, dice);
  }
  return Join(parts, kPartMark);
}

}  // namespace bergy
