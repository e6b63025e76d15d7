#include "proxy/codec/http2_callbacks.h"

#include <malloc.h>

#include <cstring>

#include "base/handle.h"
#include "proxy/limits.h"

namespace egret::proxy {
namespace {

using std::int32_t;
using std::size_t;
using std::uint32_t;
using std::uint8_t;

std::string_view as_text(const uint8_t* bytes, size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

uint8_t* as_octets(std::string_view text) {
  return reinterpret_cast<uint8_t*>(const_cast<char*>(text.data()));
}

bool ends_stream(const nghttp2_frame* frame) {
  return (frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA) &&
         (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
}

// Toward an origin, nghttp2's copies of headers hold real credentials.
nghttp2_mem* wiping_allocator() {
  static nghttp2_mem allocator{
      .malloc = [](size_t size, void*) { return std::malloc(size); },
      .free =
          [](void* block, void*) {
            if (block != nullptr) ::explicit_bzero(block, ::malloc_usable_size(block));
            std::free(block);
          },
      .calloc = [](size_t count, size_t size, void*) { return std::calloc(count, size); },
      .realloc = [](void* block, size_t size, void*) { return std::realloc(block, size); },
  };
  return &allocator;
}

Handle<nghttp2_option, nghttp2_option_del> session_options(Side peer) {
  constexpr size_t smallest_frame_limit = 16384;
  nghttp2_option* options = nullptr;
  if (nghttp2_option_new(&options) != 0) throw std::bad_alloc();
  nghttp2_option_set_no_auto_window_update(options, 1);
  nghttp2_option_set_no_closed_streams(options, 1);
  nghttp2_option_set_max_send_header_block_length(options, 2 * http::max_head_size);
  nghttp2_option_set_max_continuations(options, 2 * http::max_head_size / smallest_frame_limit);
  nghttp2_option_set_stream_reset_rate_limit(options, limits::stream_reset_burst,
                                             limits::stream_resets_per_second);
  // Real servers pad values with blanks, and real clients accept that.
  nghttp2_option_set_no_rfc9113_leading_and_trailing_ws_validation(options,
                                                                   peer == Side::origin ? 1 : 0);
  return Handle<nghttp2_option, nghttp2_option_del>(options);
}

}  // namespace

std::vector<nghttp2_nv> to_nghttp2(std::span<const http::OutgoingField> fields) {
  std::vector<nghttp2_nv> list;
  list.reserve(fields.size());
  for (const auto& [field, secret] : fields) {
    list.push_back(
        {as_octets(field.name), as_octets(field.value), field.name.size(), field.value.size(),
         static_cast<uint8_t>(secret ? NGHTTP2_NV_FLAG_NO_INDEX : NGHTTP2_NV_FLAG_NONE)});
  }
  return list;
}

template <auto Function, typename... Args>
auto Http2Session::Callbacks::call(nghttp2_session* /*session*/, Args... args,
                                   void* owner) noexcept {
  using Returned = std::invoke_result_t<decltype(Function), Http2Session&, Args...>;
  try {
    return Function(*static_cast<Http2Session*>(owner), args...);
  } catch (const std::exception&) {
    return Returned{NGHTTP2_ERR_CALLBACK_FAILURE};
  }
}

const nghttp2_session_callbacks* Http2Session::Callbacks::table() {
  using Frame = const nghttp2_frame*;
  using Bytes = const uint8_t*;
  static const auto shared = [] {
    nghttp2_session_callbacks* made = nullptr;
    if (nghttp2_session_callbacks_new(&made) != 0) throw std::bad_alloc();
    nghttp2_session_callbacks_set_on_begin_headers_callback(made, call<begin_fields, Frame>);
    nghttp2_session_callbacks_set_on_header_callback(
        made, call<field, Frame, Bytes, size_t, Bytes, size_t, uint8_t>);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(
        made, call<data, uint8_t, int32_t, Bytes, size_t>);
    nghttp2_session_callbacks_set_on_frame_recv_callback(made, call<frame_read, Frame>);
    nghttp2_session_callbacks_set_on_invalid_frame_recv_callback(made,
                                                                 call<frame_invalid, Frame, int>);
    nghttp2_session_callbacks_set_on_frame_send_callback(made, call<frame_written, Frame>);
    nghttp2_session_callbacks_set_on_frame_not_send_callback(made, call<frame_dropped, Frame, int>);
    nghttp2_session_callbacks_set_on_stream_close_callback(made,
                                                           call<stream_closed, int32_t, uint32_t>);
    return Handle<nghttp2_session_callbacks, nghttp2_session_callbacks_del>(made);
  }();
  return shared.get();
}

nghttp2_session* Http2Session::Callbacks::make_session(Http2Session& owner) {
  const auto options = session_options(owner.peer_);
  nghttp2_session* session = nullptr;
  const int status = owner.peer_ == Side::client
                         ? nghttp2_session_server_new2(&session, table(), &owner, options.get())
                         : nghttp2_session_client_new3(&session, table(), &owner, options.get(),
                                                       wiping_allocator());
  if (status != 0) throw std::bad_alloc();
  return session;
}

nghttp2_data_provider Http2Session::Callbacks::data_provider() {
  return {.read_callback =
              call<provide, int32_t, uint8_t*, size_t, uint32_t*, nghttp2_data_source*>};
}

int Http2Session::Callbacks::begin_fields(Http2Session& self, const nghttp2_frame* frame) {
  if (frame->hd.type != NGHTTP2_HEADERS || frame->headers.cat != NGHTTP2_HCAT_REQUEST) return 0;
  auto opened = std::make_unique<Http2Stream>(self);
  if (!opened->claim_.resize(opened->cost(), Need::connection)) {
    return nghttp2_submit_rst_stream(self.session_.get(), NGHTTP2_FLAG_NONE, frame->hd.stream_id,
                                     NGHTTP2_REFUSED_STREAM);
  }
  Http2Stream& stream = *self.opened_.emplace_back(std::move(opened));
  stream.id_ = frame->hd.stream_id;
  self.streams_[stream.id_] = &stream;
  return 0;
}

int Http2Session::Callbacks::field(Http2Session& self, const nghttp2_frame* frame,
                                   const uint8_t* name, size_t name_size, const uint8_t* value,
                                   size_t value_size, uint8_t /*flags*/) {
  if (Http2Stream* stream = self.find(frame->hd.stream_id)) {
    stream->add_field(as_text(name, name_size), as_text(value, value_size));
  }
  return 0;
}

int Http2Session::Callbacks::data(Http2Session& self, uint8_t /*flags*/, int32_t id,
                                  const uint8_t* bytes, size_t size) {
  if (Http2Stream* stream = self.find(id)) stream->add_data(as_text(bytes, size));
  return nghttp2_session_consume_connection(self.session_.get(), size);
}

int Http2Session::Callbacks::frame_read(Http2Session& self, const nghttp2_frame* frame) {
  if (frame->hd.type == NGHTTP2_SETTINGS) {
    self.has_settings_ = true;
    self.settled_.notify();
  }
  Http2Stream* stream = self.find(frame->hd.stream_id);
  if (stream == nullptr) return 0;
  if (frame->hd.type == NGHTTP2_HEADERS) stream->end_fields(ends_stream(frame));
  if (ends_stream(frame)) stream->end_input();
  return 0;
}

int Http2Session::Callbacks::frame_invalid(Http2Session& self, const nghttp2_frame* frame,
                                           int code) {
  if (Http2Stream* stream = self.find(frame->hd.stream_id)) {
    stream->close(
        {self.peer_, fmt::format("HTTP/2: {}", nghttp2_strerror(code)), Failure::Kind::malformed});
  }
  return 0;
}

int Http2Session::Callbacks::frame_written(Http2Session& self, const nghttp2_frame* frame) {
  const uint32_t code = frame->hd.type == NGHTTP2_GOAWAY ? frame->goaway.error_code : 0;
  if (code != NGHTTP2_NO_ERROR) {
    self.end_ = fmt::format("it broke the rules of HTTP/2 ({})", nghttp2_http2_strerror(code));
  }
  if (frame->hd.type == NGHTTP2_HEADERS && self.peer_ == Side::origin) self.holds_secret_ = true;
  Http2Stream* stream = self.find(frame->hd.stream_id);
  if (stream == nullptr) return 0;
  if (frame->hd.type == NGHTTP2_HEADERS) stream->head_written_ = true;
  if (frame->hd.type == NGHTTP2_RST_STREAM) {
    // Only nghttp2 resets a stream that still has an owner, as for a body of the wrong length.
    stream->close({self.peer_, "its message broke the rules of HTTP/2", Failure::Kind::malformed});
  }
  if (ends_stream(frame)) {
    stream->end_written_ = true;
    stream->changed_.notify();
  }
  return 0;
}

int Http2Session::Callbacks::frame_dropped(Http2Session& self, const nghttp2_frame* frame,
                                           int code) {
  Http2Stream* stream = self.find(frame->hd.stream_id);
  if (stream == nullptr || frame->hd.type != NGHTTP2_HEADERS) return 0;
  stream->close({self.peer_, fmt::format("HTTP/2: {}", nghttp2_strerror(code)),
                 stream->head_written_ ? Failure::Kind::broken : Failure::Kind::unprocessed});
  return 0;
}

int Http2Session::Callbacks::stream_closed(Http2Session& self, int32_t id, uint32_t code) {
  Http2Stream* stream = self.find(id);
  if (stream == nullptr) return 0;
  Failure why{self.peer_};
  if (!stream->ended_ || !stream->end_written_) {
    why.message = fmt::format("it reset the stream ({})", nghttp2_http2_strerror(code));
  }
  // A stream that a GOAWAY leaves out is closed as refused, too.
  if (code == NGHTTP2_REFUSED_STREAM) why.kind = Failure::Kind::unprocessed;
  if (code == NGHTTP2_HTTP_1_1_REQUIRED) why.kind = Failure::Kind::needs_http1;
  stream->close(std::move(why));
  return 0;
}

ssize_t Http2Session::Callbacks::provide(Http2Session& self, int32_t id, uint8_t* into, size_t most,
                                         uint32_t* flags, nghttp2_data_source* /*source*/) {
  Http2Stream* stream = self.find(id);
  const auto chunk = stream != nullptr ? stream->give(most) : std::nullopt;
  if (!chunk) return NGHTTP2_ERR_DEFERRED;
  chunk->bytes.copy(reinterpret_cast<char*>(into), most);
  if (chunk->last) *flags |= NGHTTP2_DATA_FLAG_EOF;
  if (chunk->last && !stream->outgoing_trailers_->empty()) {
    *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
    const auto trailers = to_nghttp2(http::fields_of(*stream->outgoing_trailers_));
    if (nghttp2_submit_trailer(self.session_.get(), id, trailers.data(), trailers.size()) != 0) {
      return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    }
  }
  return static_cast<ssize_t>(chunk->bytes.size());
}

}  // namespace egret::proxy
