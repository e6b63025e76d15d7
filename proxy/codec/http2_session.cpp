#include "proxy/codec/http2_session.h"

#include <array>

#include "base/crypto.h"
#include "net/loop.h"
#include "net/read_buffer.h"
#include "proxy/codec/http2_callbacks.h"
#include "proxy/limits.h"

namespace egret::proxy {
namespace {

constexpr std::size_t frames_size_per_write = std::size_t{48} * 1024;
constexpr std::size_t max_queued_frames = 2000;

// Frames on their way out. Those that held a credential are wiped, after a cancellation too.
struct Frames {
  ~Frames() {
    if (secret) wipe(bytes);
  }

  std::string bytes;
  bool secret = false;
};

}  // namespace

void Http2Session::Deleter::operator()(nghttp2_session* session) const {
  nghttp2_session_del(session);
}

Http2Session::Http2Session(net::Stream& stream, Side peer, Budget& budget, Acceptor accept)
    : stream_(stream),
      peer_(peer),
      budget_(budget),
      claim_(budget),
      accept_(std::move(accept)),
      session_(Callbacks::make_session(*this)) {
  const bool client = peer == Side::client;
  const std::array<nghttp2_settings_entry, 3> settings{{
      {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, http::max_head_size},
      {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, limits::stream_window},
      client
          ? nghttp2_settings_entry{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, limits::client_streams}
          : nghttp2_settings_entry{NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
  }};
  nghttp2_submit_settings(session_.get(), NGHTTP2_FLAG_NONE, settings.data(), settings.size());
  nghttp2_session_set_local_window_size(session_.get(), NGHTTP2_FLAG_NONE, 0, 1 << 30);
}

Http2Session::~Http2Session() { opened_.clear(); }

void Http2Session::announce_shutdown() {
  nghttp2_submit_shutdown_notice(session_.get());
  want_to_write();
}

bool Http2Session::is_open() const {
  return !end_ && nghttp2_session_check_request_allowed(session_.get()) != 0;
}

std::size_t Http2Session::capacity() const {
  if (!has_settings_) return 1;
  return nghttp2_session_get_remote_settings(session_.get(),
                                             NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
}

Http2Stream* Http2Session::find(std::int32_t id) const {
  if (latest_ != nullptr && latest_->id_ == id) return latest_;
  const auto found = streams_.find(id);
  return latest_ = found == streams_.end() ? nullptr : found->second;
}

// Frames wait in nghttp2's queue for as long as the peer does not read, even if their streams end.
bool Http2Session::claim_queue(std::span<const http::OutgoingField> added) {
  constexpr std::size_t frame_cost = 256;
  const std::size_t frames = nghttp2_session_get_outbound_queue_size(session_.get());
  std::size_t size = frames == 0 ? 0 : queued_fields_size_;
  for (const auto& [field, secret] : added)
    size += sizeof(nghttp2_nv) + field.name.size() + field.value.size();
  if (!claim_.resize(limits::session_cost + frames * frame_cost + size, Need::connection))
    return false;
  queued_fields_size_ = size;
  return true;
}

void Http2Session::want_to_write() {
  if (!std::exchange(has_output_, true)) output_.notify();
}

void Http2Session::submit_head(Http2Stream& stream, std::span<const http::OutgoingField> fields,
                               bool has_body) {
  if (!claim_queue(fields)) return reject(stream, out_of_memory(peer_));
  const auto list = to_nghttp2(fields);
  const nghttp2_data_provider provider = Callbacks::data_provider();
  const auto* body = has_body ? &provider : nullptr;
  want_to_write();
  if (peer_ == Side::client) {
    const int status =
        nghttp2_submit_response(session_.get(), stream.id_, list.data(), list.size(), body);
    if (status != 0) reject(stream, nghttp2_strerror(status));
    return;
  }
  const std::int32_t id = is_open() ? nghttp2_submit_request(session_.get(), nullptr, list.data(),
                                                             list.size(), body, nullptr)
                                    : -1;
  if (id < 0)
    return stream.close({peer_, "it is closing the connection", Failure::Kind::unprocessed});
  stream.id_ = id;
  streams_[id] = &stream;
}

void Http2Session::submit_interim(Http2Stream& stream,
                                  std::span<const http::OutgoingField> fields) {
  if (!claim_queue(fields)) return reject(stream, out_of_memory(peer_));
  const auto list = to_nghttp2(fields);
  nghttp2_submit_headers(session_.get(), NGHTTP2_FLAG_NONE, stream.id_, nullptr, list.data(),
                         list.size(), nullptr);
  want_to_write();
}

void Http2Session::resume(std::int32_t id) {
  nghttp2_session_resume_data(session_.get(), id);
  want_to_write();
}

void Http2Session::give_credit(Http2Stream& stream, std::size_t size) {
  nghttp2_session_consume_stream(session_.get(), stream.id_, size);
  // The window doubles each time that as much as it holds has been read.
  const std::size_t window = limits::stream_window + stream.extra_window_;
  stream.read_since_growth_ += size;
  if (stream.read_since_growth_ >= window && window < limits::largest_stream_window &&
      peer_ == Side::origin &&
      stream.window_claim_.resize(limits::window_cost * (stream.extra_window_ + window),
                                  Need::speed)) {
    stream.extra_window_ += window;
    stream.read_since_growth_ = 0;
    nghttp2_session_set_local_window_size(session_.get(), NGHTTP2_FLAG_NONE, stream.id_,
                                          static_cast<std::int32_t>(2 * window));
  }
  if (nghttp2_session_want_write(session_.get()) != 0) want_to_write();
}

void Http2Session::reject(Http2Stream& stream, std::string_view flaw) {
  reject(stream, Failure{peer_, std::string(flaw), Failure::Kind::malformed});
}

void Http2Session::reject(Http2Stream& stream, Failure why) {
  const std::uint32_t code =
      why.is_over_share() ? NGHTTP2_ENHANCE_YOUR_CALM : NGHTTP2_PROTOCOL_ERROR;
  stream.close(std::move(why));
  if (stream.id_ == 0) return;
  nghttp2_submit_rst_stream(session_.get(), NGHTTP2_FLAG_NONE, stream.id_, code);
  want_to_write();
}

void Http2Session::release(Http2Stream& stream) {
  streams_.erase(stream.id_);
  latest_ = nullptr;
  if (stream.closed_) return;
  // NO_ERROR after a whole response only asks the client to stop sending.
  const std::uint32_t code = peer_ == Side::origin ? NGHTTP2_CANCEL
                             : stream.end_written_ ? NGHTTP2_NO_ERROR
                                                   : NGHTTP2_INTERNAL_ERROR;
  nghttp2_submit_rst_stream(session_.get(), NGHTTP2_FLAG_NONE, stream.id_, code);
  want_to_write();
}

net::Task<> Http2Session::run() {
  co_await net::until(read_frames(), write_frames());
  stream_.finish();
  if (!end_) end_ = "the connection closed";
  settled_.notify();
  for (const auto& [id, stream] : streams_) {
    using Kind = Failure::Kind;
    const Kind unanswered = stream->head_written_ ? Kind::unanswered : Kind::unprocessed;
    stream->close({peer_, *end_, stream->has_final_head_ ? Kind::broken : unanswered});
  }
}

net::Task<> Http2Session::read_frames() {
  const net::Duration idle_time =
      peer_ == Side::client ? net::Duration(limits::client_idle_time) : limits::origin_idle_time;
  net::ReadBuffer input;
  while (!end_) {
    // A peer that does not read must not make its answers pile up.
    while (nghttp2_session_get_outbound_queue_size(session_.get()) > max_queued_frames) {
      const bool moves = co_await written_.wait().or_for(idle_time);
      if (moves) continue;
      end_ = "it stopped reading";
      co_return;
    }
    const bool in_time = co_await stream_.readable().or_for(idle_time);
    if (!in_time && streams_.empty()) end_ = "the connection was idle";
    const auto received = input.fill(stream_);
    if (!received) end_ = received.error().message;
    if (!received || received->ended) co_return;

    const ssize_t used =
        nghttp2_session_mem_recv(session_.get(), as_unsigned(input.text().data()), input.size());
    if (used < 0) end_ = fmt::format("HTTP/2: {}", nghttp2_strerror(static_cast<int>(used)));
    if (!end_ && !claim_queue()) end_ = out_of_memory(peer_).message;
    if (end_) {
      nghttp2_session_terminate_session(session_.get(),
                                        used < 0 ? NGHTTP2_PROTOCOL_ERROR : NGHTTP2_NO_ERROR);
    }
    input.consume(input.size());
    input.release();
    for (auto& stream : std::exchange(opened_, {})) accept_(std::move(stream));
    want_to_write();
  }
  // The writer ends the connection once the GOAWAY is out, unless the peer will not take it.
  co_await net::sleep_for(limits::linger_time);
}

Status Http2Session::gather_frames(std::string& out) {
  while (out.size() < frames_size_per_write) {
    const std::uint8_t* bytes = nullptr;
    const ssize_t size = nghttp2_session_mem_send(session_.get(), &bytes);
    if (size < 0) return error("HTTP/2: {}", nghttp2_strerror(static_cast<int>(size)));
    if (size == 0 && queued_fields_size_ > 0) claim_queue();
    if (size == 0) return {};
    // Growing would leave a copy behind that is not wiped.
    if (out.empty()) out.reserve(2 * frames_size_per_write);
    out.append(reinterpret_cast<const char*>(bytes), static_cast<std::size_t>(size));
  }
  has_output_ = true;
  return {};
}

net::Task<> Http2Session::write_frames() {
  nghttp2_session* session = session_.get();
  while (nghttp2_session_want_read(session) != 0 || nghttp2_session_want_write(session) != 0) {
    while (!has_output_) co_await output_.wait();
    co_await net::Loop::current().end_of_turn();
    has_output_ = false;
    Frames frames;
    Status written = gather_frames(frames.bytes);
    frames.secret = std::exchange(holds_secret_, false);
    if (written && !frames.bytes.empty()) written = co_await net::write_all(stream_, frames.bytes);
    written_.notify();
    if (written) continue;
    // What the peer sent before it closed may still be there to read.
    if (!end_) end_ = written.error().message;
    co_await net::sleep_for({});
    co_return;
  }
}

}  // namespace egret::proxy
