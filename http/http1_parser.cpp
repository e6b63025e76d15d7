#include "http/http1_parser.h"

#include <boost/beast/http/basic_parser.hpp>

#include <algorithm>
#include <cstring>
#include <limits>

#include "base/text.h"

namespace egret::http {
namespace {

namespace beast = boost::beast;
using beast::error_code;
using BeastText = beast::string_view;

// Beast's parser, made to collect fields and ignore everything that a subclass does not ask for.
template <bool IsRequest>
class FieldParser : public beast::http::basic_parser<IsRequest> {
 public:
  explicit FieldParser(Headers& fields) : fields_(fields) {
    this->header_limit(std::numeric_limits<std::uint32_t>::max());
    this->body_limit(boost::none);
  }

  std::size_t feed(std::string_view text, error_code& failure) {
    return this->put(boost::asio::const_buffer(text.data(), text.size()), failure);
  }

 private:
  void on_field_impl(beast::http::field, BeastText name, BeastText value, error_code&) override {
    fields_.add(name, value);
  }
  void on_request_impl(beast::http::verb, BeastText, BeastText, int, error_code&) override {}
  void on_response_impl(int, BeastText, int, error_code&) override {}
  void on_header_impl(error_code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, error_code&) override {}
  std::size_t on_body_impl(BeastText, error_code&) override { return 0; }
  void on_chunk_header_impl(std::uint64_t, BeastText, error_code&) override {}
  std::size_t on_chunk_body_impl(std::uint64_t, BeastText, error_code&) override { return 0; }
  void on_finish_impl(error_code&) override {}

  Headers& fields_;
};

class RequestParser final : public FieldParser<true> {
 public:
  RequestParser(RequestHead& head, Hop& hop) : FieldParser(head.headers), head_(head), hop_(hop) {}

 private:
  void on_request_impl(beast::http::verb, BeastText method, BeastText target, int version,
                       error_code&) override {
    head_.method = method;
    head_.target = target;
    hop_.version_1_0 = version == 10;
  }

  RequestHead& head_;
  Hop& hop_;
};

class ResponseParser final : public FieldParser<false> {
 public:
  ResponseParser(ResponseHead& head, Hop& hop)
      : FieldParser(head.headers), head_(head), hop_(hop) {}

 private:
  void on_response_impl(int status, BeastText reason, int version, error_code&) override {
    head_.status = status;
    head_.reason = reason;
    hop_.version_1_0 = version == 10;
  }

  ResponseHead& head_;
  Hop& hop_;
};

template <typename Parser, typename Head>
Result<Hop, Malformed> parse_syntax(std::string_view text, Head& head) {
  Hop hop;
  head.headers.reserve(text.size());
  Parser parser(head, hop);
  error_code failure;
  parser.feed(text, failure);
  if (failure) return Malformed{failure.message()};
  if (head.headers.size() > max_field_count) {
    return Malformed{fmt::format("the head has more than {} fields", max_field_count), true};
  }
  hop.keep_alive = hop.version_1_0 ? head.headers.lists("connection", "keep-alive")
                                   : !head.headers.lists("connection", "close");
  return hop;
}

// The body that the headers declare, if they declare one.
Result<Extent, Malformed> declared_extent(const Headers& headers, Hop& hop) {
  const auto length = headers.find("content-length");
  if (const auto coding = headers.find("transfer-encoding")) {
    if (length) return Malformed{"there is both Transfer-Encoding and Content-Length"};
    if (hop.version_1_0) return Malformed{"HTTP/1.0 has no Transfer-Encoding"};
    if (!iequals(*coding, "chunked") || headers.count("transfer-encoding") > 1) {
      return Malformed{"Transfer-Encoding is not exactly \"chunked\""};
    }
    hop.chunked = true;
    return Extent{Extent::Kind::open};
  }
  if (!length) return Extent{};
  const auto size = parse_number<std::uint64_t>(*length);
  if (!size) return Malformed{"Content-Length is not one number"};
  return Extent::of(*size);
}

void remove_hop_headers(Headers& headers) {
  std::string named;
  for (const Field field : headers) {
    if (iequals(field.name, "connection")) named.append(field.value).append(",");
  }
  headers.remove_if([&named](const Field& field) {
    if (is_hop_by_hop(field.name)) return true;
    // These say where the message goes and where it ends, whatever Connection claims.
    if (iequals(field.name, "host") || iequals(field.name, "content-length")) return false;
    return !named.empty() && list_has(named, field.name);
  });
}

bool upgrades_to_websocket(const Headers& headers) {
  return headers.lists("upgrade", "websocket") && headers.lists("connection", "upgrade");
}

}  // namespace

Result<std::size_t, Malformed> HeadScanner::scan(std::string_view input) {
  const std::string_view allowed = input.substr(0, max_head_size);
  for (;;) {
    const auto end = allowed.find('\n', scanned_);
    if (end == std::string_view::npos) break;
    if (end == line_start_ || allowed[end - 1] != '\r') {
      return Malformed{"a line ends in LF without CR"};
    }
    if (end == line_start_ + 1) return end + 1;
    line_start_ = scanned_ = end + 1;
  }
  scanned_ = allowed.size();
  if (scanned_ < max_head_size) return std::size_t{0};
  return Malformed{fmt::format("the head is larger than {} KiB", max_head_size / 1024), true};
}

Result<Hop, Malformed> parse_request(std::string_view text, RequestHead& head) {
  EGRET_ASSIGN(Hop hop, parse_syntax<RequestParser>(text, head));
  Headers& headers = head.headers;
  if (contains(text, "\n ") || contains(text, "\n\t")) return Malformed{"a header is folded"};
  if (headers.count("content-length") > 1) return Malformed{"Content-Length is repeated"};
  const std::size_t hosts = headers.count("host");
  if (hosts > 1) return Malformed{"Host is repeated"};
  if (hosts == 0 && !hop.version_1_0 && head.method != "CONNECT")
    return Malformed{"Host is missing"};
  EGRET_ASSIGN(head.body, declared_extent(headers, hop));

  if (upgrades_to_websocket(headers)) {
    if (head.method != "GET" || !head.body.is_empty() || hop.version_1_0) {
      return Malformed{"a WebSocket upgrade must be an HTTP/1.1 GET with no body"};
    }
    head.body = {Extent::Kind::tunnel};
    // With no extension, every frame's payload can be read as it is.
    headers.remove("sec-websocket-extensions");
  }
  head.read_wishes();
  hop.proxy_authorization = headers.find("proxy-authorization").value_or("");
  remove_hop_headers(headers);
  return hop;
}

Result<Hop, Malformed> parse_response(std::string_view text, const RequestHead& request,
                                      ResponseHead& head) {
  // Some servers leave out the space before an empty reason. Clients accept that; Beast does not.
  constexpr std::size_t code_end = std::string_view("HTTP/1.1 200").size();
  std::string mended;
  if (text.find('\r') == code_end) text = mended.append(text).insert(code_end, " ");

  EGRET_ASSIGN(Hop hop, parse_syntax<ResponseParser>(text, head));
  if (head.status < 100) return Malformed{"the status is below 100"};
  EGRET_ASSIGN(head.body, declared_extent(head.headers, hop));
  if (head.status == 101) {
    if (!request.is_websocket() || !upgrades_to_websocket(head.headers)) {
      return Malformed{"it switches to a protocol that was not asked for"};
    }
    head.body = {Extent::Kind::tunnel};
    hop = {};
  } else if (is_bodiless(request.method, head.status) || request.method == "CONNECT") {
    head.body = {};
    hop.chunked = false;
  } else if (head.body.kind == Extent::Kind::none) {
    head.body = {Extent::Kind::open};
    hop.keep_alive = false;
  }
  remove_hop_headers(head.headers);
  return hop;
}

// Not Beast's, which fails an assertion when a body's last bytes come in certain pieces.
class BodyDecoder::Chunks {
 public:
  // Gathers the chunks' data at the start of `input`.
  Result<Step> decode(std::span<char> input) {
    std::string_view rest(input.data(), input.size());
    std::size_t gathered = 0;
    while (!rest.empty() && !is_done()) {
      if (next_ == Part::data) {
        const std::size_t size = std::min<std::uint64_t>(rest.size(), left_);
        std::memmove(input.data() + gathered, rest.data(), size);
        gathered += size;
        rest.remove_prefix(size);
        left_ -= size;
        if (left_ == 0) next_ = Part::data_end;
        continue;
      }
      if (next_ == Part::data_end && rest.front() != '\r') return flaw("a chunk is too long");
      const std::size_t end = rest.substr(0, room_).find('\n');
      if (end == std::string_view::npos) {
        if (rest.size() < room_) break;
        return error("a chunk's line or the trailers pass {} KiB", max_framing_size / 1024);
      }
      if (end == 0 || rest[end - 1] != '\r') return flaw("a line ends in LF without CR");
      EGRET_TRY(take_line(rest.substr(0, end - 1)));
      if (next_ == Part::trailer) room_ -= end + 1;
      rest.remove_prefix(end + 1);
    }
    return Step{input.size() - rest.size(), {input.data(), gathered}};
  }

  bool is_done() const { return next_ == Part::nothing; }

  Headers fields;

 private:
  enum class Part { size, data, data_end, trailer, nothing };

  static Error flaw(std::string_view what) {
    return error("the chunked body is malformed: {}", what);
  }

  Status take_line(std::string_view line) {
    if (std::ranges::any_of(line, [](char c) { return is_control(c) && c != '\t'; })) {
      return flaw("a line holds a control character");
    }
    if (next_ == Part::size) return take_size(line);
    if (next_ == Part::trailer && !line.empty()) return take_trailer(line);
    if (!line.empty()) return flaw("a chunk is too long");
    next_ = next_ == Part::trailer ? Part::nothing : Part::size;
    return {};
  }

  // Extensions are dropped unread, since chunks are written afresh.
  Status take_size(std::string_view line) {
    const std::string_view digits = line.substr(0, line.find_first_of("; \t"));
    const auto size = parse_number<std::uint64_t>(digits, 16);
    line.remove_prefix(digits.size());
    if (!size || (!line.empty() && !trim(line).starts_with(';'))) {
      return flaw("a chunk's size is not one number");
    }
    left_ = *size;
    next_ = left_ > 0 ? Part::data : Part::trailer;
    return {};
  }

  Status take_trailer(std::string_view line) {
    const std::string_view name = line.substr(0, line.find(':'));
    if (name.size() == line.size() || !is_token(name)) {
      return flaw("a trailer is not NAME: VALUE");
    }
    fields.add(name, trim(line.substr(name.size() + 1)));
    return {};
  }

  Part next_ = Part::size;
  std::uint64_t left_ = 0;               // Of a chunk's data.
  std::size_t room_ = max_framing_size;  // For the next line. The trailers share it.
};

BodyDecoder::BodyDecoder() = default;
BodyDecoder::BodyDecoder(BodyDecoder&&) noexcept = default;
BodyDecoder& BodyDecoder::operator=(BodyDecoder&&) noexcept = default;
BodyDecoder::~BodyDecoder() = default;

BodyDecoder::BodyDecoder(Extent extent, bool chunked)
    : remaining_(extent.size),
      ends_with_connection_(!chunked && !extent.is_empty() && extent.kind != Extent::Kind::sized),
      done_(extent.is_empty()),
      chunks_(chunked ? std::make_unique<Chunks>() : nullptr) {}

Result<BodyDecoder::Step> BodyDecoder::decode(std::span<char> input) {
  if (done_) return Step{};
  if (chunks_) {
    EGRET_ASSIGN(const Step step, chunks_->decode(input));
    done_ = chunks_->is_done();
    if (done_) {
      trailers_ = std::move(chunks_->fields);
      remove_forbidden_trailers(trailers_);
    }
    return step;
  }
  std::size_t size = input.size();
  if (!ends_with_connection_) {
    size = std::min<std::uint64_t>(size, remaining_);
    remaining_ -= size;
    done_ = remaining_ == 0;
  }
  return Step{size, {input.data(), size}};
}

Status BodyDecoder::end_of_input() {
  if (!done_ && !ends_with_connection_) return error("the connection closed before the body ended");
  done_ = true;
  return {};
}

}  // namespace egret::http
