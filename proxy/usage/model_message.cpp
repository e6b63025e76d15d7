#include "proxy/usage/model_message.h"

#include <boost/json/basic_parser_impl.hpp>

#include <algorithm>
#include <array>
#include <vector>

#include "base/text.h"

namespace egret::proxy {
namespace {

using JsonError = boost::json::error_code;
using JsonText = boost::json::string_view;

constexpr std::size_t longest_json_name = 128;
constexpr std::size_t deepest_json = 512;
constexpr std::uint64_t most_tokens = std::uint64_t{1} << 40;

struct CountPlace {
  std::string_view path;
  std::optional<std::uint64_t> ModelMessage::*count;
  bool is_part = false;  // It is added to the count's other parts.
};

// Each may also be within `message`, as in Anthropic's first event, or within `response`.
constexpr auto count_places = std::to_array<CountPlace>({
    {"/usage/input_tokens", &ModelMessage::input},
    {"/usage/output_tokens", &ModelMessage::output},
    {"/usage/cache_read_input_tokens", &ModelMessage::cache_read},
    {"/usage/cache_creation_input_tokens", &ModelMessage::cache_write},
    {"/usage/input_tokens_details/cached_tokens", &ModelMessage::cached_of_input},
    {"/usage/input_token_details/cached_tokens", &ModelMessage::cached_of_input},
    {"/usage/prompt_tokens", &ModelMessage::input},
    {"/usage/completion_tokens", &ModelMessage::output},
    {"/usage/prompt_tokens_details/cached_tokens", &ModelMessage::cached_of_input},
    {"/usageMetadata/promptTokenCount", &ModelMessage::input, true},
    {"/usageMetadata/toolUsePromptTokenCount", &ModelMessage::input, true},
    {"/usageMetadata/cachedContentTokenCount", &ModelMessage::cached_of_input},
    {"/usageMetadata/candidatesTokenCount", &ModelMessage::output, true},
    {"/usageMetadata/responseTokenCount", &ModelMessage::output, true},
    {"/usageMetadata/thoughtsTokenCount", &ModelMessage::output, true},
    {"/max_tokens", &ModelMessage::most_output},
    {"/max_output_tokens", &ModelMessage::most_output},
    {"/max_completion_tokens", &ModelMessage::most_output},
    {"/generationConfig/maxOutputTokens", &ModelMessage::most_output},
});

// Takes the parser's events. Only a value at one of the known paths counts, so nothing that a model
// is made to write, even as a tool's arguments, can pass for its usage.
class MessageHandler {
 public:
  static constexpr std::size_t max_object_size = SIZE_MAX;
  static constexpr std::size_t max_array_size = SIZE_MAX;
  static constexpr std::size_t max_key_size = SIZE_MAX;
  static constexpr std::size_t max_string_size = SIZE_MAX;

  explicit MessageHandler(ModelMessageReader::Sink sink) : sink_(std::move(sink)) {}

  void count_bytes(std::size_t size) { message_.size += size; }
  void count_as_text(std::size_t size) { message_.text_size += size; }
  bool is_within_message() const { return !starts_.empty(); }

  void deliver(bool is_broken) {
    message_.is_broken = is_broken;
    message_.counts_will_grow =
        message_.type == "message_start" || (has_candidates_ && !has_finish_reason_);
    sink_(std::exchange(message_, {}));
    starts_.clear();
    path_.clear();
    text_.clear();
    has_candidates_ = has_finish_reason_ = false;
  }

  // What broke off outside a message must not become the start of the next one's first key.
  void break_off() {
    if (is_within_message()) deliver(true);
    text_.clear();
  }

  bool on_object_begin(JsonError& /*failure*/) {
    starts_.push_back(path_.size());
    return true;
  }
  bool on_object_end(std::size_t /*size*/, JsonError& /*failure*/) {
    path_.resize(starts_.back());
    starts_.pop_back();
    if (starts_.empty()) deliver(false);
    return true;
  }

  bool on_key_part(JsonText part, std::size_t /*size*/, JsonError& /*failure*/) {
    return keep(part);
  }
  bool on_key(JsonText part, std::size_t /*size*/, JsonError& /*failure*/) {
    keep(part);
    std::ranges::replace(text_, '/', '~');
    path_.resize(starts_.back());
    path_.append("/").append(std::exchange(text_, {}));
    has_candidates_ = has_candidates_ || inner_path() == "/candidates";
    return true;
  }

  bool on_string_part(JsonText part, std::size_t /*size*/, JsonError& /*failure*/) {
    if (is_written_text()) message_.text_size += part.size();
    return keep(part);
  }
  bool on_string(JsonText part, std::size_t size, JsonError& failure) {
    on_string_part(part, size, failure);
    const std::string_view path = inner_path();
    if (path_ == "/type") message_.type = text_;
    if (path == "/model" || path == "/modelVersion") message_.model = text_;
    has_finish_reason_ = has_finish_reason_ || path == "/candidates/finishReason";
    text_.clear();
    return true;
  }

  bool on_int64(std::int64_t value, JsonText /*text*/, JsonError& /*failure*/) {
    return take_number(static_cast<double>(value));
  }
  bool on_uint64(std::uint64_t value, JsonText /*text*/, JsonError& /*failure*/) {
    return take_number(static_cast<double>(value));
  }
  bool on_double(double value, JsonText /*text*/, JsonError& /*failure*/) {
    return take_number(value);
  }
  bool on_bool(bool value, JsonError& /*failure*/) {
    if (path_ == "/stream") message_.streams = value;
    if (path_ == "/background") message_.in_background = value;
    if (path_ == "/serverContent/turnComplete") message_.ends_turn = value;
    return true;
  }

  // A list's items have the list's path.
  static bool on_array_begin(JsonError& /*failure*/) { return true; }
  static bool on_array_end(std::size_t /*size*/, JsonError& /*failure*/) { return true; }
  static bool on_document_begin(JsonError& /*failure*/) { return true; }
  static bool on_document_end(JsonError& /*failure*/) { return true; }
  static bool on_number_part(JsonText /*part*/, JsonError& /*failure*/) { return true; }
  static bool on_null(JsonError& /*failure*/) { return true; }
  static bool on_comment_part(JsonText /*part*/, JsonError& /*failure*/) { return true; }
  static bool on_comment(JsonText /*part*/, JsonError& /*failure*/) { return true; }

 private:
  bool keep(JsonText part) {
    text_.append(part.data(), std::min(part.size(), longest_json_name - text_.size()));
    return true;
  }

  std::string_view inner_path() const {
    const std::string_view path = path_;
    for (const std::string_view wrapper : {"/message/", "/response/"}) {
      if (path.starts_with(wrapper)) return path.substr(wrapper.size() - 1);
    }
    return path;
  }

  bool is_written_text() const {
    constexpr std::array endings{"/delta",     "/text",         "/content",   "/thinking",
                                 "/arguments", "/partial_json", "/reasoning", "/reasoning_content"};
    return std::ranges::any_of(endings, [this](const char* end) { return path_.ends_with(end); });
  }

  bool take_number(double value) {
    const auto* place = std::ranges::find(count_places, inner_path(), &CountPlace::path);
    if (place == count_places.end() || !(value >= 0)) return true;
    const auto number = static_cast<std::uint64_t>(std::min(value, double{most_tokens}));
    auto& count = message_.*place->count;
    const std::uint64_t known = count.value_or(0);
    count = std::min(place->is_part ? known + number : std::max(known, number), most_tokens);
    return true;
  }

  ModelMessageReader::Sink sink_;
  ModelMessage message_;
  std::string path_;                 // As `/usage/input_tokens`.
  std::vector<std::size_t> starts_;  // Of each open object's key in it.
  std::string text_;
  bool has_candidates_ = false;
  bool has_finish_reason_ = false;
};

boost::json::parse_options lenient_json() {
  boost::json::parse_options options;
  options.max_depth = deepest_json;
  options.allow_invalid_utf8 = true;
  return options;
}

}  // namespace

void ModelMessage::update(policy::Tokens& tokens) const {
  const auto raise = [](std::uint64_t& count, std::uint64_t now) { count = std::max(count, now); };
  const std::uint64_t cached = std::min(cached_of_input.value_or(0), input.value_or(0));
  const std::uint64_t all = std::max(tokens.all_input(), input.value_or(0));
  raise(tokens.cache_read, std::max(cached, cache_read.value_or(0)));
  raise(tokens.cache_write, cache_write.value_or(0));
  if (cached > 0) {  // Gemini tells which part was cached only at the end.
    tokens.input = all - std::min(all, tokens.cache_read + tokens.cache_write);
  } else {
    raise(tokens.input, input.value_or(0));
  }
  raise(tokens.output, output.value_or(0));
}

// One JSON text after another.
class ModelMessageReader::Json {
 public:
  explicit Json(Sink sink) : parser_(lenient_json(), std::move(sink)) {}

  void read(std::string_view bytes) {
    MessageHandler& handler = parser_.handler();
    handler.count_bytes(bytes.size());
    while (!bytes.empty() && !failed_) {
      JsonError failure;
      bytes.remove_prefix(parser_.write_some(true, bytes.data(), bytes.size(), failure));
      failed_ = failure.failed();
      if (failed_ || !parser_.done()) break;
      parser_.reset();
    }
    if (failed_ && handler.is_within_message()) handler.count_as_text(bytes.size());
  }

  void end() {
    parser_.handler().break_off();
    parser_.reset();
    failed_ = false;
  }

 private:
  boost::json::basic_parser<MessageHandler> parser_;
  bool failed_ = false;
};

ModelMessageReader::ModelMessageReader(Sink sink)
    : json_(std::make_unique<Json>(std::move(sink))) {}
ModelMessageReader::~ModelMessageReader() = default;

void ModelMessageReader::read(std::string_view bytes) {
  if (place_ == Place::start) {
    bytes.remove_prefix(std::min(bytes.find_first_not_of(" \t\r\n\xEF\xBB\xBF"), bytes.size()));
    if (bytes.empty()) return;
    is_stream_ = bytes.front() != '{';
    place_ = !is_stream_ || bytes.front() == '[' ? Place::plain : Place::field;
  }
  if (place_ == Place::plain) return json_->read(bytes);

  while (!bytes.empty()) {
    if (std::exchange(after_return_, false) && bytes.front() == '\n') {
      bytes.remove_prefix(1);
      continue;
    }
    const std::size_t line_end = std::min(bytes.find_first_of("\r\n"), bytes.size());
    std::string_view part = bytes.substr(0, line_end);
    if (place_ == Place::field) part = read_field_name(part);
    if (place_ == Place::data) json_->read(part);
    if (line_end == bytes.size()) return;

    if (place_ == Place::field && field_.empty()) json_->end();  // A blank line ends an event.
    place_ = Place::field;
    field_.clear();
    after_return_ = bytes[line_end] == '\r';
    bytes.remove_prefix(line_end + 1);
  }
}

std::string_view ModelMessageReader::read_field_name(std::string_view bytes) {
  constexpr std::string_view wanted = "data:";
  const std::string_view more = bytes.substr(0, wanted.size() - field_.size());
  field_ += more;
  if (field_ == wanted) place_ = Place::data;
  if (!wanted.starts_with(field_)) place_ = Place::other_line;
  return bytes.substr(more.size());
}

void ModelMessageReader::end() {
  json_->end();
  place_ = Place::start;
  field_.clear();
  after_return_ = false;
}

}  // namespace egret::proxy
