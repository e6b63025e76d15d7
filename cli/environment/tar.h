// Tar files as streams, with gzip or without. libarchive would slow every start of egret.
#pragma once

#include <zlib.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/fd.h"
#include "base/handle.h"
#include "base/result.h"

namespace egret::cli {

struct TarEntry {
  // A reader passes on any other letter as it is.
  enum class Type : char { file = '0', hard_link = '1', link = '2', folder = '5' };

  Type type = Type::file;
  std::string path;  // With no slash at its end. As it was read, it may be anything.
  std::string link;
  std::uint64_t mode = 0644;
  std::uint64_t user = 0;
  std::uint64_t group = 0;
  std::uint64_t time = 0;
  std::uint64_t size = 0;
};

using ByteSink = std::function<Status(std::string_view)>;

class TarWriter {
 public:
  // It writes from where `file` stands, through a descriptor of its own.
  static Result<TarWriter> open(const Fd& file, bool compresses);

  // Exactly `entry.size` bytes must follow.
  Status begin(const TarEntry& entry);
  Status write(std::string_view bytes);

  Status finish();

 private:
  Status pad();
  Status write_header(const TarEntry& entry);

  Handle<gzFile_s, gzclose> stream_;
  std::uint64_t written_ = 0;
};

class TarReader {
 public:
  static Result<TarReader> open(const Fd& file);

  // Skips what is left of the last entry. Nothing means a proper end, with only padding after it.
  Result<std::optional<TarEntry>> next();

  // Gives `sink` the entry's bytes, in pieces.
  Status read(const ByteSink& sink);
  Result<std::string> read_whole(std::size_t limit);

 private:
  Result<std::string_view> take(std::size_t size);
  Result<std::optional<TarEntry>> next_header();
  Status expect_end();

  Handle<gzFile_s, gzclose> stream_;
  std::string buffer_;
  std::uint64_t left_ = 0;
  std::size_t padding_ = 0;
};

}  // namespace egret::cli
