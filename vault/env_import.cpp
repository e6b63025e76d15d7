#include "vault/env_import.h"

#include <algorithm>

#include "base/text.h"
#include "vault/name.h"
#include "vault/secret_text.h"

namespace egret::vault {
namespace {

class EnvScanner {
 public:
  explicit EnvScanner(std::string_view text) : rest_(text) {}

  Result<EnvImport> read_all() {
    while (!rest_.empty()) {
      const std::string_view line = trim(this_line());
      if (line.empty() || line.starts_with('#')) {
        end_line();
        continue;
      }
      const std::size_t number = number_;
      if (const Status read = read_assignment(); !read) {
        return error("{}: {}", number, read.error().message);
      }
    }
    return std::move(found_);
  }

 private:
  struct Value {
    Secret text;
    bool refers = false;  // To another variable, or to a command.
  };

  std::string_view this_line() const { return rest_.substr(0, rest_.find_first_of("\r\n")); }

  void end_line() {
    rest_.remove_prefix(this_line().size());
    if (rest_.starts_with('\r')) rest_.remove_prefix(1);
    if (rest_.starts_with('\n')) rest_.remove_prefix(1);
    ++number_;
  }

  void skip(std::size_t number, std::string_view why) {
    found_.skipped.push_back(fmt::format("{}: {}", number, why));
  }

  Status read_assignment() {
    const std::size_t number = number_;
    const std::size_t equals = this_line().find('=');
    std::string_view name = trim(this_line().substr(0, equals));
    if (name.starts_with("export ") || name.starts_with("export\t")) name = trim(name.substr(7));
    if (equals == std::string_view::npos) {
      if (!check_name(name))
        return error("this is not NAME=VALUE; put a value of several lines in quotes");
      skip(number, "a name with no value");
      end_line();
      return {};
    }
    rest_.remove_prefix(equals + 1);
    EGRET_ASSIGN(const Value value, read_value());

    const Status named = check_name(name);
    auto usable = named ? parse_value_or_document(value.text.reveal(), name) : named.error();
    if (named) found_.values.erase(std::string(name));
    if (!usable) {
      skip(number, usable.error().message);
    } else if (value.refers) {
      skip(number,
           fmt::format("{} refers to something else; single quotes keep a $ as it is", name));
    } else {
      found_.values[std::string(name)] = std::move(*usable);
    }
    return {};
  }

  static bool starts_reference(std::string_view text) {
    return text.starts_with("${") || text.starts_with("$(");
  }

  Result<Value> read_value() {
    const std::string_view line = this_line();
    const std::size_t start = std::min(line.find_first_not_of(" \t"), line.size());
    if (start < line.size() && contains("\"'`", line.substr(start, 1))) {
      rest_.remove_prefix(start + 1);
      return read_quoted(line[start]);
    }
    const std::string_view text = trim(line.substr(0, std::min(line.find(" #"), line.find("\t#"))));
    end_line();
    const bool is_variable =
        text.starts_with('$') && to_upper(text) == text && check_name(text.substr(1));
    return Value{Secret(text), is_variable || contains(text, "${") || contains(text, "$(")};
  }

  Result<Value> read_quoted(char quote) {
    constexpr std::string_view escapes = "nrt\"\\$";
    constexpr std::string_view escaped = "\n\r\t\"\\$";
    Value value;
    while (!rest_.starts_with(quote)) {
      if (rest_.empty()) return error("its quote is never closed");
      if (rest_.starts_with('\r') || rest_.starts_with('\n')) {
        value.text.append("\n");
        end_line();
        continue;
      }
      const bool may_escape = quote == '"' && rest_.starts_with('\\') && rest_.size() > 1;
      const std::size_t escape = may_escape ? escapes.find(rest_[1]) : std::string_view::npos;
      const bool is_escape = escape != std::string_view::npos;
      value.refers = value.refers || (quote == '"' && starts_reference(rest_));
      value.text.append(is_escape ? escaped.substr(escape, 1) : rest_.substr(0, 1));
      rest_.remove_prefix(is_escape ? 2 : 1);
    }
    const std::string_view after = trim(this_line().substr(1));
    if (!after.empty() && !after.starts_with('#') && after != ";") {
      return error("there is more after its closing quote");
    }
    end_line();
    return value;
  }

  std::string_view rest_;
  std::size_t number_ = 1;
  EnvImport found_;
};

}  // namespace

Result<EnvImport> parse_env_file(std::string_view bytes) {
  const Secret text = decode_text(bytes);
  return EnvScanner(text.reveal()).read_all();
}

}  // namespace egret::vault
