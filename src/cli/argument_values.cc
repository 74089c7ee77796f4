#include "cli/argument_values.h"

#include <map>

namespace bergy::cli {

CLI::Validator KeyValue() {
  return {[](const std::string& text) {
            // What follows the key may be a secret.
            const std::string key = text.substr(0, text.find_first_of(": "));
            return text.find('=', 1) == std::string::npos
                       ? key + (key == text ? "" : "…") + " has no = between its two parts"
                       : "";
          },
          ""};
}

CLI::Validator Duration() {
  const std::map<std::string, double> units = {{"ms", 1}, {"s", 1000}, {"m", 60'000}, {"h", 3'600'000}};
  return CLI::AsNumberWithUnit(units, CLI::AsNumberWithUnit::UNIT_REQUIRED).description("");
}

Properties PropertiesOf(const std::vector<std::string>& pairs) {
  Properties properties;
  for (const std::string& pair : pairs)
    properties[pair.substr(0, pair.find('='))] = pair.substr(pair.find('=') + 1);
  return properties;
}

}  // namespace bergy::cli
