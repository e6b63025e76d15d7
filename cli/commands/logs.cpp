#include <poll.h>

#include <memory>

#include "base/environment.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/run/output_log.h"
#include "control/runs.h"

namespace egret::cli {
namespace {

struct LogsOptions {
  std::string name;
  bool follow = false;
};

// The agent wrote it, so a terminal gets only its text. A character may be split between pieces.
class TerminalText {
 public:
  std::string of(std::string_view piece, bool is_last) {
    const std::string text = std::exchange(partial_, {}).append(piece);
    std::string_view rest = text;
    for (std::size_t back = 1; !is_last && back <= std::min<std::size_t>(3, text.size()); ++back) {
      const std::string_view tail = std::string_view(text).substr(text.size() - back);
      if ((tail.front() & 0xC0) == 0xC0 && utf8_length(tail) == 0) partial_ = tail;
    }
    rest.remove_suffix(partial_.size());
    std::string shown;
    for (std::size_t end = 0; (end = rest.find_first_of("\n\r\t")) != std::string_view::npos;
         rest.remove_prefix(end + 1))
      shown.append(printable(rest.substr(0, end))).push_back(rest[end]);
    return shown + printable(rest);
  }

 private:
  std::string partial_;
};

Result<int> show_logs(const LogsOptions& options) {
  EGRET_ASSIGN(const Path state, state_folder());
  EGRET_ASSIGN(const control::Target target, control::one_target_named(state, options.name));
  if (!control::is_flagged(target.run.details, "detached")) {
    say("run {0} printed to whatever started it, since only `run -d` keeps its output; `egret "
        "audit --run {0}` lists its requests",
        printable(target.run.id));
    return exit_negative;
  }
  const bool is_terminal = ::isatty(STDOUT_FILENO) != 0;
  TerminalText text;
  const auto take = [&](std::string_view piece) {
    return write_all(STDOUT_FILENO, is_terminal ? text.of(piece, false) : std::string(piece),
                     "the output");
  };
  const auto wait_for_more = [&] {
    constexpr int pause_ms = 100;
    pollfd reader_gone{.fd = STDOUT_FILENO};
    return options.follow && control::is_live(state, target.run) &&
           ::poll(&reader_gone, 1, pause_ms) <= 0;
  };
  EGRET_TRY(read_output_log(control::output_file(state, target.run.id), take, wait_for_more));
  EGRET_TRY(write_all(STDOUT_FILENO, text.of("", true), "the output"));
  return exit_success;
}

}  // namespace

Command logs_command() {
  const auto options = std::make_shared<LogsOptions>();
  return {.name = "logs",
          .summary = "Print the output of a detached run",
          .parameters = {{"RUN", &options->name, "A run's id or name, or its agent's name"},
                         {"-f,--follow", &options->follow, "Keep printing until the run ends"}},
          .run = [options](const Globals&) { return show_logs(*options); }};
}

}  // namespace egret::cli
