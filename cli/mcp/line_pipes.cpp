#include "cli/mcp/line_pipes.h"

#include <fcntl.h>

#include <array>
#include <cerrno>
#include <climits>

namespace egret::cli {

void LineSource::read() {
  std::array<char, 64 << 10> buffer;  // NOLINT(*-member-init): read() fills it.
  const ssize_t size = ::read(fd(), buffer.data(), buffer.size());
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return;
  if (size <= 0) {
    if (!line_.empty()) end_line();
    return close();
  }
  for (std::string_view rest(buffer.data(), static_cast<std::size_t>(size)); !rest.empty();) {
    const std::string_view part = rest.substr(0, rest.find('\n'));
    if (line_.size() + part.size() > most_) is_whole_ = false;
    line_ += part.substr(0, most_ - line_.size());
    if (part.size() == rest.size()) break;
    end_line();
    rest.remove_prefix(part.size() + 1);
  }
}

void LineSource::end_line() { take_(std::exchange(line_, {}), std::exchange(is_whole_, true)); }

// The client may share its descriptors with others, so their flags are left as they are.
LineSink::LineSink(Fd sink)
    : sink_(std::move(sink)), may_block_((::fcntl(fd(), F_GETFL) & O_NONBLOCK) == 0) {}

void LineSink::add(std::string_view line) {
  if (sink_) queue_.append(line) += '\n';
}

void LineSink::write() {
  const std::size_t most = may_block_ ? std::min<std::size_t>(unsent(), PIPE_BUF) : unsent();
  const ssize_t size = ::write(fd(), queue_.data() + sent_, most);
  if (size < 0 && errno != EAGAIN && errno != EINTR) return close();
  if (size > 0) sent_ += static_cast<std::size_t>(size);
  if (sent_ >= unsent()) std::string(queue_, std::exchange(sent_, 0)).swap(queue_);
}

void LineSink::close() {
  sink_.reset();
  std::string().swap(queue_);
  sent_ = 0;
}

}  // namespace egret::cli
