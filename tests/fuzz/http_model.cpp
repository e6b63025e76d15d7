#include "tests/fuzz/http_model.h"

#include "tests/fuzz/input.h"

namespace egret::fuzz {
namespace {

bool is_token(std::string_view word) {
  return !word.empty() && std::ranges::all_of(word, [](char c) {
    return is_alnum(c) || contains("!#$%&'*+-.^_`|~", {&c, 1});
  });
}

bool is_version(std::string_view word) { return word == "HTTP/1.1" || word == "HTTP/1.0"; }

std::optional<std::string_view> take_line(std::string_view& text) {
  if (!contains(text, "\r\n")) return std::nullopt;
  const std::string_view line = take(text, text.find("\r\n"));
  take(text, 2);
  if (std::ranges::any_of(line, [](char c) { return is_control(c) && c != '\t'; })) return {};
  return line;
}

bool take_fields(std::string_view& text, FieldList& fields) {
  for (;;) {
    auto line = take_line(text);
    if (!line || line->empty()) return line.has_value();
    if (!contains(*line, ":")) return false;
    const std::string_view name = take_until(*line, ':');
    if (!is_token(name)) return false;
    fields.emplace_back(name, trim(*line));
  }
}

bool take_exactly(std::string_view& text, std::optional<std::uint64_t> size, std::string& body) {
  if (!size || *size > text.size()) return false;
  body += take(text, *size);
  return true;
}

bool take_chunks(std::string_view& text, Message& message) {
  for (;;) {
    auto line = take_line(text);
    if (!line) return false;
    const auto size = parse_number<std::uint64_t>(trim(take_until(*line, ';')), 16);
    if (size == 0U) return take_fields(text, message.trailers);
    if (!take_exactly(text, size, message.body) || take(text, 2) != "\r\n") return false;
  }
}

// `unframed` is how much of `text` is the body if the fields declare none.
bool take_body(std::string_view& text, Message& message, std::size_t unframed) {
  FieldList framing = message.fields;
  std::erase_if(framing, [](const auto& field) {
    return !iequals(field.first, "content-length") && !iequals(field.first, "transfer-encoding");
  });
  if (framing.empty()) return take_exactly(text, unframed, message.body);
  if (framing.size() > 1) return false;
  const auto& [name, value] = framing.front();
  if (iequals(name, "content-length")) {
    return take_exactly(text, parse_number<std::uint64_t>(value), message.body);
  }
  return iequals(value, "chunked") && take_chunks(text, message);
}

void append_meaning(const FieldList& fields, std::string& out) {
  static const std::vector<std::string> of_one_hop{"connection", "content-length", "te",
                                                   "transfer-encoding", "upgrade"};
  for (const auto& [name, value] : fields) {
    if (!has_word(of_one_hop, name)) out.append(name).append(": ").append(trim(value)) += '\n';
  }
}

}  // namespace

std::string Message::meaning() const {
  std::string text = start + "\n";
  append_meaning(fields, text);
  text += fmt::format("\n{} bytes: {}\n", body.size(), body);
  append_meaning(trailers, text);
  return text;
}

std::optional<Message> take_request(std::string_view& text) {
  const auto words = split(take_line(text).value_or(""), ' ');
  if (words.size() != 3 || !is_token(words[0]) || words[1].empty() || contains(words[1], "\t") ||
      !is_version(words[2])) {
    return std::nullopt;
  }
  Message message{fmt::format("{} {}", words[0], words[1])};
  if (!take_fields(text, message.fields) || !take_body(text, message, 0)) return std::nullopt;
  return message;
}

std::optional<Message> take_response(std::string_view& text, std::string_view method) {
  std::string_view line = take_line(text).value_or("");
  if (!is_version(take_until(line, ' '))) return std::nullopt;
  Message message{std::string(take_until(line, ' '))};
  const unsigned status = parse_number<unsigned>(message.start).value_or(0);
  if (message.start.size() != 3 || status < 100 || !take_fields(text, message.fields)) return {};
  if (method == "HEAD" || status < 200 || status == 204 || status == 304) return message;
  return take_body(text, message, text.size()) ? std::optional(message) : std::nullopt;
}

}  // namespace egret::fuzz
