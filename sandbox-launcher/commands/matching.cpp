#include "sandbox-launcher/commands/matching.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "sandbox-launcher/commands/arguments.h"
#include "sandbox-launcher/commands/readings.h"

namespace egret::sandbox::commands {
namespace {

// Lists are divided by spaces.
struct Synonyms {
  std::string_view programs;
  std::string_view options;
};

constexpr auto option_synonyms = std::to_array<Synonyms>({
    {"rm cp", "-r -R --recursive"},
    {"chmod chown chgrp", "-R --recursive"},
    {"rm cp mv ln git", "-f --force"},
    {"git", "-d --delete"},
});

// Their options are whole words after one dash, and never clusters of letters.
constexpr std::string_view programs_without_clusters =
    "find terraform tofu packer vault go java openssl ffmpeg gcc g++ clang";

bool is_among(std::string_view list, std::string_view word) {
  return std::ranges::count(split(list, ' '), word) > 0;
}

bool has_or_implies(const Arguments& given, std::string_view program, std::string_view option) {
  const auto has = [&given](std::string_view one) { return given.has(one); };
  return has(option) || std::ranges::any_of(option_synonyms, [&](const Synonyms& same) {
           return is_among(same.programs, program) && is_among(same.options, option) &&
                  std::ranges::any_of(split(same.options, ' '), has);
         });
}

bool option_fits(const Arguments& given, std::string_view program, std::string_view wanted) {
  const std::size_t equals = wanted.find('=');
  const std::string_view name = wanted.substr(0, equals);
  const bool is_whole_word = is_among(programs_without_clusters, program);
  if (is_whole_word || equals != std::string_view::npos) {
    return std::ranges::any_of(given.options, [&](const Arguments::Option& option) {
      const bool is_named = glob_matches(name, option.word) || abbreviates(option.word, name) ||
                            (is_whole_word && glob_matches(name, option.word.substr(1)));
      return is_named && (name == wanted || glob_matches(wanted.substr(equals + 1), option.value));
    });
  }
  if (name.starts_with("--")) return has_or_implies(given, program, name);
  return std::ranges::all_of(name.substr(1), [&](char letter) {
    return has_or_implies(given, program, std::string{'-', letter});
  });
}

std::vector<std::string> names_along(const Path& path) {
  std::vector<std::string> names;
  for (const Path& name : path.lexically_normal().relative_path()) {
    if (!name.empty()) names.push_back(name);
  }
  return names;
}

// `*` is any part of one name, and `**` any number of names.
bool path_fits(const Path& pattern, const Path& path) {
  const auto names = names_along(path);
  std::vector<bool> reached(names.size() + 1);  // How many names the pattern so far can cover.
  reached[0] = true;
  for (const std::string& part : names_along(pattern)) {
    std::vector<bool> next(reached.size());
    for (std::size_t i = 0; i < next.size(); ++i) {
      next[i] = part == "**" ? reached[i] || (i > 0 && next[i - 1])
                             : i > 0 && reached[i - 1] && glob_matches(part, names[i - 1]);
    }
    reached = std::move(next);
  }
  return reached.back();
}

// A link at its end is itself what a program such as rm acts on, unless a slash follows it.
Path place_meant(const Path& path, Surroundings& around) {
  const Path name = path.filename();
  if (name.empty() || name == "." || name == "..") return around.real_folder(path);
  return around.real_folder(path.parent_path()) / name;
}

bool operand_fits(const Arguments::Operand& operand, const std::string& wanted, const Path& folder,
                  Surroundings& around) {
  const bool is_in_home = wanted == "~" || wanted.starts_with("~/");
  if (wanted != outside_word && !is_in_home && !wanted.starts_with('/')) {
    const auto fits = [&wanted](const std::string& one) { return glob_matches(wanted, one); };
    return operand.is_any_branch || std::ranges::any_of(operand.spellings, fits);
  }
  if (!operand.may_be_place || operand.spellings.empty() || operand.spellings.front().empty() ||
      around.is_out_of_time()) {
    return false;
  }
  const Path path = folder / operand.spellings.front();
  const Path place = place_meant(path, around);
  if (wanted == outside_word) return around.is_outside(place);
  const Path pattern = is_in_home ? around.home().native() + wanted.substr(1) : wanted;
  return path_fits(pattern, path) || path_fits(pattern, place);
}

bool arguments_fit(const Rule& rule, const std::string& program, const Arguments& given,
                   Surroundings& around) {
  auto next = given.operands.begin();
  bool takes_options = true;
  for (const std::string& word : std::span(rule.words).subspan(1)) {
    if (takes_options && word == "--") {
      takes_options = false;
    } else if (takes_options && word.size() > 1 && word.starts_with('-')) {
      if (!option_fits(given, program, word)) return false;
    } else {
      const bool is_subcommand = program == "git" && next == given.operands.begin();
      const auto found = std::find_if(next, given.operands.end(), [&](const auto& operand) {
        return operand_fits(operand, word, given.folder, around);
      });
      if (found == given.operands.end() || (is_subcommand && found != next)) return false;
      next = found + 1;
    }
  }
  return true;
}

// The name by which it does, or null.
const std::string* reading_fits(const Rule& rule, const Reading& reading, const Path& folder,
                                Surroundings& around) {
  const auto name = std::ranges::find_if(reading.names, [&rule](const std::string& one) {
    return glob_matches(rule.words.front(), one);
  });
  if (name == reading.names.end()) return nullptr;
  const Arguments given = *name == "git"    ? Arguments::of_git(reading.arguments, folder, around)
                          : *name == "find" ? Arguments::of_find(reading.arguments, folder)
                                            : Arguments::sort(reading.arguments, folder);
  return arguments_fit(rule, *name, given, around) ? &*name : nullptr;
}

}  // namespace

std::optional<Match> match(const Rules& rules, const Launch& launch, Surroundings& around) {
  if (rules.ask.empty() && rules.deny.empty()) return std::nullopt;
  std::vector<Reading> readings = readings_of(launch, around);
  for (const auto* list : {&rules.deny, &rules.ask}) {
    for (const Rule& rule : *list) {
      for (Reading& reading : readings) {
        if (const std::string* name = reading_fits(rule, reading, launch.folder, around))
          return Match{&rule, list == &rules.deny, *name, std::move(reading.arguments)};
      }
    }
  }
  return std::nullopt;
}

}  // namespace egret::sandbox::commands
