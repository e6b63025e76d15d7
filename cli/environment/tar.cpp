#include "cli/environment/tar.h"

#include <fcntl.h>

#include <algorithm>
#include <map>

#include "base/text.h"

namespace egret::cli {
namespace {

constexpr std::size_t tar_block = 512;
constexpr unsigned tar_chunk = 256 * 1024;
constexpr std::size_t max_tar_extension_bytes = std::size_t{64} * 1024;
constexpr int max_tar_extensions = 3;

struct TarField {
  std::size_t at;
  std::size_t size;

  std::string_view bytes_in(std::string_view block) const { return block.substr(at, size); }

  std::string text_in(std::string_view block) const {
    return std::string(bytes_in(block).substr(0, bytes_in(block).find('\0')));
  }

  // In octal, or if that is too long, in binary after a mark.
  std::optional<std::uint64_t> number_in(std::string_view block) const {
    if (block[at] != '\x80') {
      const std::string text = text_in(block);
      return trim(text).empty() ? 0 : parse_number<std::uint64_t>(trim(text), 8);
    }
    std::uint64_t number = 0;
    for (const char byte : bytes_in(block).substr(1)) {
      if (number >> 55 != 0) return std::nullopt;
      number = number << 8 | static_cast<unsigned char>(byte);
    }
    return number;
  }

  void put(std::string& block, std::string_view text) const { text.copy(&block[at], size); }

  void put(std::string& block, std::uint64_t number) const {
    const std::string octal = fmt::format("{:0{}o}", number, size - 1);
    if (octal.size() < size) return put(block, octal);
    block[at] = '\x80';
    for (std::size_t i = size - 1; i > 0; --i, number >>= 8)
      block[at + i] = static_cast<char>(number);
  }
};

constexpr TarField tar_name{0, 100};
constexpr TarField tar_mode{100, 8};
constexpr TarField tar_user{108, 8};
constexpr TarField tar_group{116, 8};
constexpr TarField tar_size{124, 12};
constexpr TarField tar_time{136, 12};
constexpr TarField tar_checksum{148, 8};
constexpr std::size_t tar_type_at = 156;
constexpr TarField tar_link{157, 100};
constexpr TarField tar_magic{257, 8};
constexpr TarField tar_prefix{345, 155};

// Each holds something of the entry that follows: GNU's two, and POSIX's.
constexpr auto tar_long_name = static_cast<TarEntry::Type>('L');
constexpr auto tar_long_link = static_cast<TarEntry::Type>('K');
constexpr auto tar_attributes = static_cast<TarEntry::Type>('x');

std::uint64_t checksum_of_tar_header(std::string block) {
  tar_checksum.put(block, "        ");
  std::uint64_t sum = 0;
  for (const char byte : block) sum += static_cast<unsigned char>(byte);
  return sum;
}

bool is_all_zeros(std::string_view bytes) {
  return bytes.find_first_not_of('\0') == std::string_view::npos;
}

Result<Handle<gzFile_s, gzclose>> open_gzip_stream(const Fd& file, const char* mode) {
  Fd own(::fcntl(file.get(), F_DUPFD_CLOEXEC, 0));
  Handle<gzFile_s, gzclose> stream(own ? ::gzdopen(own.get(), mode) : nullptr);
  if (!stream) return system_error("cannot open the archive");
  own.release();
  ::gzbuffer(stream.get(), tar_chunk);
  return stream;
}

// Each is `LENGTH NAME=VALUE` and a newline.
Status read_tar_attributes(std::string_view text, std::map<std::string, std::string>& attributes) {
  while (!text.empty()) {
    const std::size_t space = text.find(' ');
    const std::size_t equals = text.find('=');
    const std::size_t length = parse_number<std::size_t>(text.substr(0, space)).value_or(0);
    if (length > text.size() || equals >= length || space > equals || text[length - 1] != '\n')
      return error("a header is damaged");
    attributes[std::string(text.substr(space + 1, equals - space - 1))] =
        text.substr(equals + 1, length - equals - 2);
    text.remove_prefix(length);
  }
  return {};
}

}  // namespace

Result<TarWriter> TarWriter::open(const Fd& file, bool compresses) {
  TarWriter writer;
  EGRET_ASSIGN(writer.stream_, open_gzip_stream(file, compresses ? "wb2" : "wbT"));
  return writer;
}

Status TarWriter::write(std::string_view bytes) {
  written_ += bytes.size();
  if (::gzfwrite(bytes.data(), 1, bytes.size(), stream_.get()) != bytes.size())
    return system_error("cannot write the archive");
  return {};
}

Status TarWriter::pad() { return write(std::string(-written_ % tar_block, '\0')); }

Status TarWriter::write_header(const TarEntry& entry) {
  EGRET_TRY(pad());
  std::string block(tar_block, '\0');
  tar_name.put(block, entry.path);
  tar_mode.put(block, entry.mode);
  tar_user.put(block, entry.user);
  tar_group.put(block, entry.group);
  tar_size.put(block, entry.size);
  tar_time.put(block, entry.time);
  block[tar_type_at] = static_cast<char>(entry.type);
  tar_link.put(block, entry.link);
  tar_magic.put(block, "ustar  ");
  tar_checksum.put(block, checksum_of_tar_header(block));
  return write(block);
}

Status TarWriter::begin(const TarEntry& entry) {
  for (const auto& [type, text] :
       {std::pair(tar_long_link, &entry.link), std::pair(tar_long_name, &entry.path)}) {
    if (text->size() < tar_name.size) continue;
    EGRET_TRY(write_header({.type = type, .path = "././@LongLink", .size = text->size() + 1}));
    EGRET_TRY(write({text->c_str(), text->size() + 1}));
  }
  return write_header(entry);
}

Status TarWriter::finish() {
  EGRET_TRY(pad());
  EGRET_TRY(write(std::string(2 * tar_block, '\0')));
  if (::gzclose(stream_.release()) != Z_OK) return system_error("cannot write the archive");
  return {};
}

Result<TarReader> TarReader::open(const Fd& file) {
  TarReader reader;
  EGRET_ASSIGN(reader.stream_, open_gzip_stream(file, "rb"));
  reader.buffer_.resize(tar_chunk);
  return reader;
}

Result<std::string_view> TarReader::take(std::size_t size) {
  if (::gzfread(buffer_.data(), 1, size, stream_.get()) != size)
    return error("it is damaged, or cut short");
  return std::string_view(buffer_.data(), size);
}

Status TarReader::read(const ByteSink& sink) {
  while (left_ > 0) {
    EGRET_ASSIGN(const auto bytes, take(std::min<std::uint64_t>(left_, tar_chunk)));
    left_ -= bytes.size();
    EGRET_TRY(sink(bytes));
  }
  return {};
}

Result<std::string> TarReader::read_whole(std::size_t limit) {
  if (left_ > limit) return error("an entry is too large");
  std::string whole;
  EGRET_TRY(read([&whole](std::string_view bytes) {
    whole += bytes;
    return Status();
  }));
  return whole;
}

// Reading to the end is also what checks gzip's sum.
Status TarReader::expect_end() {
  const std::size_t size = ::gzfread(buffer_.data(), 1, tar_chunk, stream_.get());
  int code = Z_OK;
  ::gzerror(stream_.get(), &code);
  if (code != Z_OK || size < tar_block) return error("it is damaged, or cut short");
  if (size == tar_chunk || !is_all_zeros({buffer_.data(), size}))
    return error("something follows its end");
  return {};
}

Result<std::optional<TarEntry>> TarReader::next_header() {
  EGRET_TRY(read([](std::string_view) { return Status(); }));
  EGRET_ASSIGN(const auto padding, take(std::exchange(padding_, 0)));
  if (!is_all_zeros(padding)) return error("it is damaged");
  EGRET_ASSIGN(const auto block, take(tar_block));
  if (is_all_zeros(block)) {
    EGRET_TRY(expect_end());
    return std::nullopt;
  }
  if (!tar_magic.bytes_in(block).starts_with("ustar") ||
      tar_checksum.number_in(block) != checksum_of_tar_header(std::string(block))) {
    return error("it is damaged, or is no tar file");
  }
  TarEntry entry{static_cast<TarEntry::Type>(block[tar_type_at] == '\0' ? '0' : block[tar_type_at]),
                 tar_name.text_in(block), tar_link.text_in(block)};
  if (tar_magic.text_in(block) == "ustar" && block[tar_prefix.at] != '\0')
    entry.path.insert(0, tar_prefix.text_in(block) + "/");
  for (const auto& [field, value] :
       {std::pair(tar_mode, &entry.mode), std::pair(tar_user, &entry.user),
        std::pair(tar_group, &entry.group), std::pair(tar_time, &entry.time),
        std::pair(tar_size, &entry.size)}) {
    const auto number = field.number_in(block);
    if (!number) return error("a header is damaged");
    *value = *number;
  }
  left_ = entry.size;
  padding_ = -left_ % tar_block;
  return entry;
}

Result<std::optional<TarEntry>> TarReader::next() {
  std::map<std::string, std::string> attributes;
  for (int extensions = 0; extensions <= max_tar_extensions; ++extensions) {
    EGRET_ASSIGN(auto entry, next_header());
    if (!entry) return entry;
    if (entry->type == tar_long_name || entry->type == tar_long_link) {
      EGRET_ASSIGN(const std::string text, read_whole(max_tar_extension_bytes));
      attributes[entry->type == tar_long_name ? "path" : "linkpath"] =
          text.substr(0, text.find('\0'));
      continue;
    }
    if (entry->type == tar_attributes) {
      EGRET_ASSIGN(const std::string text, read_whole(max_tar_extension_bytes));
      EGRET_TRY(read_tar_attributes(text, attributes));
      continue;
    }
    if (attributes.contains("path")) entry->path = attributes["path"];
    if (attributes.contains("linkpath")) entry->link = attributes["linkpath"];
    for (const auto& [name, value] :
         {std::pair("size", &entry->size), std::pair("uid", &entry->user),
          std::pair("gid", &entry->group)}) {
      *value = parse_number<std::uint64_t>(attributes[name]).value_or(*value);
    }
    left_ = entry->size;
    padding_ = -left_ % tar_block;
    if (entry->type == TarEntry::Type::folder && entry->path.ends_with('/')) entry->path.pop_back();
    return entry;
  }
  return error("an entry has too many headers");
}

}  // namespace egret::cli
