#include "sandbox-launcher/commands/passwords.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "config/secret_shapes.h"

namespace egret::sandbox::commands {
namespace {

constexpr std::string_view hidden_mark = "[hidden]";
constexpr std::string_view word_gaps = " \t\n";
constexpr std::size_t nowhere = std::string_view::npos;

using Span = std::pair<std::size_t, std::size_t>;

// An option that takes a secret only after a certain word. For most, `-p` is a port.
struct PasswordOption {
  std::string_view after;
  std::string_view option;
  bool takes_next = true;  // Or else only what is joined to it.
};

constexpr auto password_options = std::to_array<PasswordOption>({
    {"mysql*", "-p", false},
    {"mariadb*", "-p", false},
    {"7z*", "-p", false},
    {"sshpass", "-p"},
    {"mongo*", "-p"},
    {"login", "-p"},
    {"redis-cli", "-a"},
    {"valkey-cli", "-a"},
    {"sqlcmd", "-P"},
    {"zip", "-P"},
    {"unzip", "-P"},
    {"ldap*", "-w"},
    {"curl", "-u"},
    {"curl", "-U"},
    {"curl", "--user"},
    {"curl", "--proxy-user"},
    {"curl", "--oauth2-bearer"},
    {"openssl", "-passin"},
    {"openssl", "-passout"},
    {"openssl", "-k"},
    {"ssh-keygen", "-N"},
});

bool names_password(std::string_view name) {
  name.remove_prefix(std::min(name.find_first_not_of('-'), name.size()));
  if (name.starts_with("no-") || name == "key") return false;
  return config::is_secret_name(name) || iequals(name, "auth") || name.ends_with("_PWD") ||
         to_lower(name).ends_with("authtoken");
}

bool names_login_header(std::string_view name) {
  return names_password(name) || iequals(name, "cookie") ||
         to_lower(name).ends_with("authorization");
}

// As in `curl -sSu NAME:PASSWORD`.
bool is_cluster_up_to_u(std::string_view piece) {
  return piece.starts_with('-') && piece.ends_with('u') &&
         std::ranges::all_of(piece.substr(1), is_alnum);
}

// The password in what follows a URL's `://`. People paste one with a raw slash, too.
Span password_in_url(std::string_view rest) {
  const std::string_view authority = rest.substr(0, rest.find('/'));
  const std::size_t colon = authority.find(':');
  if (colon == nowhere) return {nowhere, 0};
  std::size_t sign = authority.rfind('@');
  const std::string_view port = authority.substr(colon + 1);
  if (sign == nowhere && !rest.starts_with('[') && !std::ranges::all_of(port, is_digit))
    sign = rest.rfind('@');
  return sign != nowhere && colon < sign ? Span{colon + 1, sign} : Span{nowhere, 0};
}

// Goes through a command's words piece by piece, where a piece is what lies between gaps.
class PasswordHider {
 public:
  std::string hide_in(std::string_view word) {
    if (std::exchange(next_is_secret_, false) && !word.starts_with('-'))
      return std::string(hidden_mark);
    std::string safe;
    for (std::size_t at = 0; at < word.size();) {
      const std::size_t end = std::min(word.find_first_of(word_gaps, at), word.size());
      const auto [from, to] = end > at ? secret_in(word, at, end) : Span{nowhere, 0};
      const std::size_t next = from != nowhere ? to : std::max(end, at + 1);
      safe += word.substr(at, std::min(from, next) - at);
      if (from != nowhere) safe += hidden_mark;
      at = next;
    }
    return safe;
  }

 private:
  // Up to `end`, or to the closing quote.
  static Span value_at(std::string_view word, std::size_t from, std::size_t end) {
    if (from >= end) return {nowhere, 0};
    if (word[from] != '"' && word[from] != '\'') return {from, end};
    return {from, std::min(word.find(word[from], from + 1), word.size() - 1) + 1};
  }

  // The first secret that starts in the piece from `at` to `end`.
  Span secret_in(std::string_view word, std::size_t at, std::size_t end) {
    const std::string_view piece = word.substr(at, end - at);
    const bool follows_set = std::exchange(last_was_set_, piece == "set");
    if (std::exchange(next_is_secret_, false) && !piece.starts_with('-'))
      return value_at(word, at, end);
    // An option that is a word of its own has all the rest of that for its value.
    const std::size_t value_end = at == 0 && piece.starts_with('-') ? word.size() : end;
    for (const PasswordOption& known : password_options) {
      if (glob_matches(known.after, piece.substr(piece.rfind('/') + 1)))
        programs_.push_back(known.after);
      if (!piece.starts_with(known.option) || std::ranges::count(programs_, known.after) == 0)
        continue;
      const std::size_t length = known.option.size();
      if (length > 2 && piece.size() > length && piece[length] != '=') continue;
      next_is_secret_ = known.takes_next && piece.size() == length;
      return value_at(word, at + length, piece.size() == length ? end : value_end);
    }
    const bool is_name = piece.starts_with('-') || follows_set;
    next_is_secret_ = (is_name && !contains(piece, "=") && names_password(piece)) ||
                      (std::ranges::count(programs_, "curl") > 0 && is_cluster_up_to_u(piece));
    return next_is_secret_ ? Span{nowhere, 0} : named_secret_in(word, at, end, value_end);
  }

  static Span named_secret_in(std::string_view word, std::size_t at, std::size_t end,
                              std::size_t value_end) {
    std::size_t start = at;  // Of the name that ends at `i`.
    for (std::size_t i = at; i < end; ++i) {
      const char c = word[i];
      if (is_alnum(c) || c == '_' || c == '-') continue;
      const std::string_view name = word.substr(start, i - start);
      if (word.substr(i).starts_with("://")) {
        const auto [from, to] = password_in_url(word.substr(0, end).substr(i + 3));
        if (from != nowhere) return {i + 3 + from, i + 3 + to};
      } else if (c == '=' && names_password(name)) {
        return value_at(word, i + 1, value_end);
      } else if (c == ':' && names_login_header(name)) {
        const std::size_t from = word.find_first_not_of(' ', i + 1);
        const std::size_t to = std::min(word.find_first_of("\"'\n", i), word.size());
        if (from < to) return {from, to};
      } else if (c == '"' && word.substr(i).starts_with("\":") && names_password(name)) {
        const std::size_t from = word.find_first_not_of(' ', i + 2);  // A member in JSON.
        return value_at(word, from, std::min(word.find_first_of(",} ", from), word.size()));
      }
      start = i + 1;
    }
    return {nowhere, 0};
  }

  std::vector<std::string_view> programs_;  // Those of password_options that have come up.
  bool next_is_secret_ = false;
  bool last_was_set_ = false;  // As in `npm config set NAME VALUE`.
};

}  // namespace

std::vector<std::string> without_passwords(std::vector<std::string> words) {
  PasswordHider hider;
  for (std::string& word : words) word = hider.hide_in(word);
  return words;
}

}  // namespace egret::sandbox::commands
