#include "proxy/mcp/framings.h"

#include "base/byte_size.h"
#include "base/text.h"

namespace egret::proxy::mcp {
namespace {

Error message_over(std::size_t most) {
  return error("it sent an MCP message of more than {}", byte_size_text(most));
}

// A stream may last for days, and must not keep the room of its largest message.
void release_text(std::string& text) { std::string().swap(text); }

class WholeBodyEdit final : public BodyFilter {
 public:
  WholeBodyEdit(MessageEdit edit, std::size_t most) : edit_(std::move(edit)), most_(most) {}

  Result<std::string_view> pass(std::string_view bytes, bool last) override {
    if (text_.size() + bytes.size() > most_) return message_over(most_);
    text_ += bytes;
    if (!last) return std::string_view();
    if (auto edited = edit_(text_, "")) text_ = std::move(*edited);
    return std::string_view(text_);
  }

  std::size_t held() const override { return text_.capacity(); }

 private:
  MessageEdit edit_;
  std::size_t most_;
  std::string text_;
};

class EventEdit final : public BodyFilter {
 public:
  EventEdit(MessageEdit edit, std::size_t most) : edit_(std::move(edit)), most_(most) {}

  Result<std::string_view> pass(std::string_view bytes, bool last) override {
    release_text(out_);
    while (!bytes.empty()) {
      // A line is over at its CR, since the LF may never come.
      if (std::exchange(is_after_cr_, false) && bytes.front() == '\n') {
        (waiting_.empty() ? out_ : waiting_) += '\n';
        bytes.remove_prefix(1);
        continue;
      }
      const std::string_view part = bytes.substr(0, bytes.find_first_of("\r\n"));
      if (waiting_.size() + line_.size() + part.size() > most_) return message_over(most_);
      line_ += part;
      if (part.size() == bytes.size()) break;
      is_after_cr_ = bytes[part.size()] == '\r';
      end_line(bytes.substr(part.size(), 1));
      bytes.remove_prefix(part.size() + 1);
    }
    if (last) {  // Some clients take an event that lacks its end.
      if (!line_.empty()) end_line("");
      end_event();
    }
    return std::string_view(out_);
  }

  std::size_t held() const override {
    return line_.capacity() + waiting_.capacity() + data_.capacity() + others_.capacity() +
           out_.capacity();
  }

 private:
  static constexpr std::string_view marked_data = "\uFEFFdata";
  static constexpr std::size_t longest_type = 64;

  void end_line(std::string_view line_end) {
    // Clients differ on whether a line after a byte order mark is data, so the mark is dropped.
    if (line_.starts_with(marked_data)) line_.erase(0, marked_data.find('d'));
    const std::string_view line = line_;
    const std::string_view field = line.substr(0, line.find(':'));
    std::string_view value = line.substr(std::min(field.size() + 1, line.size()));
    if (value.starts_with(' ')) value.remove_prefix(1);

    if (line_.empty()) end_event();
    if (field == "event") type_ = value.substr(0, longest_type);
    if (field == "data") {
      data_.append(waiting_.empty() ? "" : "\n").append(value);
    } else if (!waiting_.empty()) {
      others_.append(line_) += '\n';
    }
    (field == "data" || !waiting_.empty() ? waiting_ : out_).append(line_).append(line_end);
    release_text(line_);
  }

  void end_event() {
    if (const auto edited = waiting_.empty() ? std::nullopt : edit_(data_, type_)) {
      for (const std::string_view line : split(*edited, '\n'))
        out_.append("data: ").append(line) += '\n';
      out_ += others_;
    } else {
      out_ += waiting_;
    }
    for (std::string* text : {&waiting_, &data_, &others_, &type_}) release_text(*text);
  }

  MessageEdit edit_;
  std::size_t most_;
  std::string line_;
  bool is_after_cr_ = false;
  std::string waiting_;  // The event as it came, from its first `data` on,
  std::string data_;     // the message in that,
  std::string others_;   // and its other lines.
  std::string type_;
  std::string out_;
};

}  // namespace

std::unique_ptr<BodyFilter> edit_whole_body(MessageEdit edit, std::size_t most) {
  return std::make_unique<WholeBodyEdit>(std::move(edit), most);
}

std::unique_ptr<BodyFilter> edit_events(MessageEdit edit, std::size_t most) {
  return std::make_unique<EventEdit>(std::move(edit), most);
}

}  // namespace egret::proxy::mcp
