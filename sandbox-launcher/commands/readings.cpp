#include "sandbox-launcher/commands/readings.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/text.h"

namespace egret::sandbox::commands {
namespace {

using WordSpan = std::span<const std::string>;

// The kernel follows five `#!` lines, and nobody needs more launchers than that in a row.
constexpr int max_launcher_depth = 6;

// A program that runs the one named by its first operand. Lists are divided by spaces.
struct Launcher {
  std::string_view names;
  std::string_view with_value;  // The options that take the next word.
  std::string_view with_text;   // The letters of those that give it a program's text instead.
  char with_module = 0;
  bool is_shell = false;  // To one, `+x` is an option, and so is a dash alone.
};

constexpr auto launchers = std::to_array<Launcher>({
    {"ld.so* ld-*.so* ld64.so*",
     "--library-path --preload --audit --argv0 --inhibit-rpath --glibc-hwcaps-prepend "
     "--glibc-hwcaps-mask",
     ""},
    {"python python2* python3* pypy*", "-W -X --check-hash-based-pycs", "c", 'm'},
    {"sh ash bash dash ksh mksh zsh", "-o -O --rcfile --init-file", "cs", 0, true},
    {"node nodejs bun", "-r --require --import --loader -C --conditions --env-file", "ep"},
    {"perl perl5* ruby ruby2* ruby3*", "-I -M -r", "eE"},
    {"php php7* php8*", "-c -d", "r"},
});

bool is_listed(std::string_view patterns, std::string_view word) {
  return std::ranges::any_of(split(patterns, ' '), [word](std::string_view pattern) {
    return glob_matches(pattern, word);
  });
}

std::string last_name_of(std::string_view path) {
  return std::string(path.substr(path.rfind('/') + 1));
}

class LaunchReader {
 public:
  LaunchReader(const Launch& launch, Surroundings& around) : launch_(launch), around_(around) {}

  std::vector<Reading> read() && {
    const WordSpan words = launch_.words;
    const std::string called = last_name_of(launch_.called.native());
    std::string own = words.empty() ? called : last_name_of(words.front());
    if (own.starts_with('-')) own.erase(0, 1);  // A login shell's mark.
    std::vector<std::string> names = around_.names_of({}, own);
    names.insert(names.begin(), {own, called, last_name_of(launch_.program.native())});
    const WordSpan arguments = words.subspan(words.empty() ? 0 : 1);
    add(std::move(names), arguments, 0);
    follow_first_line({}, launch_.called, arguments, 0);
    return std::move(readings_);
  }

 private:
  // The first name is the one that the program takes itself to have.
  void add(std::vector<std::string> names, WordSpan arguments, int depth) {
    if (depth > max_launcher_depth) return;
    const std::string own = names.front();
    readings_.push_back({names, {arguments.begin(), arguments.end()}});
    if (const auto dashed = std::ranges::find_if(
            names, [](const std::string& name) { return name.starts_with("git-"); });
        dashed != names.end()) {
      Reading& git = readings_.emplace_back(Reading{{"git"}, {dashed->substr(4)}});
      git.arguments.insert(git.arguments.end(), arguments.begin(), arguments.end());
    }
    if (is_listed("busybox* toybox*", own) && !arguments.empty())
      return add({last_name_of(arguments.front())}, arguments.subspan(1), depth + 1);
    for (const Launcher& launcher : launchers) {
      const auto is_it = [&](const std::string& name) { return is_listed(launcher.names, name); };
      if (std::ranges::any_of(names, is_it)) return follow(launcher, arguments, depth + 1);
    }
  }

  void add_file(const std::string& path, WordSpan arguments, int depth) {
    std::vector<std::string> names = around_.names_of(launch_.folder / path, last_name_of(path));
    names.insert(names.begin(), last_name_of(path));
    add(std::move(names), arguments, depth);
  }

  void follow(const Launcher& launcher, WordSpan rest, int depth) {
    while (!rest.empty()) {
      const std::string& word = rest.front();
      rest = rest.subspan(1);
      if (word.empty() || word == "--eval" || word == "--print") return;
      if (word == "-" && !launcher.is_shell) return;
      if (!word.starts_with('-') && !(launcher.is_shell && word.starts_with('+')))
        return add_file(word, rest, depth);
      bool takes_next = is_listed(launcher.with_value, word);
      for (std::size_t at = 1; at < word.size() && !word.starts_with("--"); ++at) {
        const bool is_last = at + 1 == word.size();
        if (launcher.with_text.find(word[at]) != std::string_view::npos) return;
        if (word[at] == launcher.with_module) {
          if (!is_last) return add({word.substr(at + 1)}, rest, depth);
          if (!rest.empty()) add({rest.front()}, rest.subspan(1), depth);
          return;
        }
        if (is_listed(launcher.with_value, std::string{'-', word[at]})) {
          takes_next = is_last;
          break;
        }
      }
      if (takes_next && !rest.empty()) rest = rest.subspan(1);
    }
  }

  // The kernel starts a script's interpreter without another system call.
  void follow_first_line(const Path& file, const Path& as_named, WordSpan arguments, int depth) {
    const std::string start = around_.start_of(file);
    if (depth == max_launcher_depth || !start.starts_with("#!")) return;
    const std::size_t end = start.find_first_of(std::string_view("\n\0", 2));
    const std::string_view line = trim(std::string_view(start).substr(0, end).substr(2));
    const std::string interpreter(line.substr(0, line.find_first_of(" \t")));
    if (interpreter.empty()) return;
    std::vector<std::string> all;
    if (line.size() > interpreter.size()) all.emplace_back(trim(line.substr(interpreter.size())));
    all.push_back(as_named);
    all.insert(all.end(), arguments.begin(), arguments.end());
    add_file(interpreter, all, 0);
    follow_first_line(launch_.folder / interpreter, interpreter, all, depth + 1);
  }

  const Launch& launch_;
  Surroundings& around_;
  std::vector<Reading> readings_;
};

}  // namespace

std::vector<Reading> readings_of(const Launch& launch, Surroundings& around) {
  return LaunchReader(launch, around).read();
}

}  // namespace egret::sandbox::commands
