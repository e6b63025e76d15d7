#include "http/coding.h"

#define ZLIB_CONST
#include <brotli/decode.h>
#include <malloc.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/crypto.h"
#include "base/handle.h"
#include "base/text.h"

namespace egret::http {
namespace {

class ZlibDecoder final : public Decoder {
 public:
  ZlibDecoder() = default;
  ZlibDecoder(const ZlibDecoder&) = delete;
  ZlibDecoder& operator=(const ZlibDecoder&) = delete;
  ~ZlibDecoder() override { inflateEnd(&stream_); }

  std::size_t held() const override { return std::size_t{40} * 1024; }

 private:
  // Servers send `deflate` both with zlib's wrapper and without, and clients take either. No bare
  // stream begins as gzip does, and one that begins as zlib does has padding that no encoder
  // writes.
  static int window_bits_for(unsigned char first) {
    constexpr int any_wrapper = 32;
    const bool wrapped = first == 0x1F || (first & 0x0F) == Z_DEFLATED;
    return wrapped ? MAX_WBITS + any_wrapper : -MAX_WBITS;
  }

  Result<Step> step(std::string_view input, std::span<char> output) override {
    if (!within_stream_) {
      if (input.empty()) return Step{};
      inflateEnd(&stream_);  // A gzip body may be several streams.
      if (inflateInit2(&stream_, window_bits_for(*as_unsigned(input.data()))) != Z_OK)
        throw std::bad_alloc();
    }
    stream_.next_in = as_unsigned(input.data());
    stream_.avail_in = static_cast<uInt>(input.size());
    stream_.next_out = as_unsigned(output.data());
    stream_.avail_out = static_cast<uInt>(output.size());
    const int status = inflate(&stream_, Z_NO_FLUSH);
    within_stream_ = status != Z_STREAM_END;
    if (within_stream_ && status != Z_OK && status != Z_BUF_ERROR)
      return error("it is not valid gzip or deflate");
    return Step{input.size() - stream_.avail_in, output.size() - stream_.avail_out};
  }

  z_stream stream_{};
  bool within_stream_ = false;
};

class BrotliDecoder final : public Decoder {
 public:
  std::size_t held() const override { return held_; }

 private:
  static void* allocate(void* held, std::size_t size) {
    void* block = std::malloc(size);
    *static_cast<std::size_t*>(held) += ::malloc_usable_size(block);
    return block;
  }
  static void release(void* held, void* block) {
    *static_cast<std::size_t*>(held) -= ::malloc_usable_size(block);
    std::free(block);
  }

  Result<Step> step(std::string_view input, std::span<char> output) override {
    if (!state_) throw std::bad_alloc();
    const unsigned char* next_in = as_unsigned(input.data());
    unsigned char* next_out = as_unsigned(output.data());
    std::size_t unread = input.size();
    std::size_t room = output.size();
    const auto status =
        BrotliDecoderDecompressStream(state_.get(), &unread, &next_in, &room, &next_out, nullptr);
    if (status == BROTLI_DECODER_RESULT_ERROR ||
        (status == BROTLI_DECODER_RESULT_SUCCESS && unread > 0)) {
      return error("it is not valid Brotli");
    }
    return Step{input.size() - unread, output.size() - room};
  }

  std::size_t held_ = 0;
  Handle<BrotliDecoderState, BrotliDecoderDestroyInstance> state_{
      BrotliDecoderCreateInstance(allocate, release, &held_)};
};

class ZstdDecoder final : public Decoder {
 public:
  ZstdDecoder() {
    constexpr int largest_window_log = 23;  // 8 MiB, as RFC 9659 has it.
    if (!state_) throw std::bad_alloc();
    ZSTD_DCtx_setParameter(state_.get(), ZSTD_d_windowLogMax, largest_window_log);
  }

  std::size_t held() const override { return ZSTD_sizeof_DCtx(state_.get()); }

 private:
  // It is given no more than it asks for, which is the rest of one block and the next one's header.
  Result<Step> step(std::string_view input, std::span<char> output) override {
    ZSTD_inBuffer in{input.data(), std::min(input.size(), wanted_), 0};
    ZSTD_outBuffer out{output.data(), output.size(), 0};
    const std::size_t hint = ZSTD_decompressStream(state_.get(), &out, &in);
    if (ZSTD_isError(hint) != 0) return error("it is not valid zstd, or its window is over 8 MiB");
    wanted_ = std::max<std::size_t>(hint, 1);
    return Step{in.pos, out.pos, out.pos > 0 || hint == 0};
  }

  Handle<ZSTD_DCtx, ZSTD_freeDCtx> state_{ZSTD_createDCtx()};
  std::size_t wanted_ = 1;
};

std::vector<std::string_view> list_items(const Headers& headers, std::string_view name) {
  std::vector<std::string_view> items;
  for (const Field field : headers) {
    if (!iequals(field.name, name)) continue;
    for (const std::string_view item : split(field.value, ',')) items.push_back(trim(item));
  }
  return items;
}

}  // namespace

std::optional<Coding> coding_named(std::string_view name) {
  if (iequals(name, "gzip") || iequals(name, "x-gzip")) return Coding::gzip;
  if (iequals(name, "deflate")) return Coding::deflate;
  if (iequals(name, "br")) return Coding::brotli;
  if (iequals(name, "zstd")) return Coding::zstd;
  return std::nullopt;
}

Result<std::optional<Coding>> coding_of(const Headers& headers) {
  std::optional<Coding> found;
  for (const std::string_view item : list_items(headers, "content-encoding")) {
    const auto coding = coding_named(item);
    if (coding && std::exchange(found, coding)) return error("it is compressed more than once");
  }
  return found;
}

void accept_only_known_codings(Headers& request) {
  auto items = list_items(request, "accept-encoding");
  const auto is_unknown = [](std::string_view item) {
    const std::string_view name = trim(item.substr(0, item.find(';')));
    return !name.empty() && !coding_named(name) && !iequals(name, "identity");
  };
  if (std::erase_if(items, is_unknown) == 0) return;
  const std::string known = items.empty() ? "identity" : fmt::format("{}", fmt::join(items, ", "));
  request.remove("accept-encoding");
  request.add("Accept-Encoding", known);
}

std::unique_ptr<Decoder> Decoder::of(Coding coding) {
  if (coding == Coding::brotli) return std::make_unique<BrotliDecoder>();
  if (coding == Coding::zstd) return std::make_unique<ZstdDecoder>();
  return std::make_unique<ZlibDecoder>();
}

Status Decoder::check_expansion(std::uint64_t read, std::uint64_t written) {
  if (written <= free_output + max_ratio * read) return {};
  return error("it expands past the limit of {} MiB and {} times its size", free_output >> 20,
               max_ratio);
}

Status Decoder::decode(std::string_view bytes, const Sink& sink) {
  std::array<char, std::size_t{32} * 1024> output;
  for (bool more = !bytes.empty(); more;) {
    EGRET_ASSIGN(const Step done, step(bytes, output));
    bytes.remove_prefix(done.read);
    read_ += done.read;
    written_ += done.written;
    thread_output_ += done.written;
    EGRET_TRY(check_expansion(read_, written_));
    if (done.written > 0) EGRET_TRY(sink({output.data(), done.written}));
    if (done.settled) settled_ = read_;
    more = !bytes.empty() || done.written == output.size();
  }
  return {};
}

}  // namespace egret::http
