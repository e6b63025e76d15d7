#include "cli/reference/completion.h"

#include <algorithm>

#include "base/text.h"

namespace egret::cli {
namespace {

using Answer = std::vector<std::string>;

// Where the words so far have led.
struct Place {
  const Command* command = nullptr;
  const Parameter* awaiting_value = nullptr;
  std::size_t arguments = 0;
  bool options_ended = false;

  bool is_option(std::string_view word) const {
    return awaiting_value == nullptr && !options_ended && word.starts_with('-');
  }
};

std::vector<const Parameter*> options_of(const Command& command, const Command& root) {
  std::vector<const Parameter*> options;
  const auto add = [&options](const Command& from) {
    for (const auto& parameter : from.parameters) {
      if (parameter.is_option()) options.push_back(&parameter);
    }
  };
  if (&command != &root) add(command);
  add(root);
  return options;
}

const Parameter* option_with_value(const Command& command, const Command& root,
                                   std::string_view word) {
  for (const Parameter* option : options_of(command, root)) {
    if (option->takes_value_after(word)) return option;
  }
  return nullptr;
}

const Parameter* argument_at(const Place& place) {
  std::size_t position = 0;
  for (const auto& parameter : place.command->parameters) {
    if (!parameter.is_option() && position++ == place.arguments) return &parameter;
  }
  return nullptr;
}

Answer offer_values(const Parameter* parameter) {
  Answer answer{"words"};
  if (parameter == nullptr) return answer;
  const std::string& kind = parameter->is_option() ? parameter->value_name : parameter->names;
  // An option's PATH is a URL's.
  if (contains(kind, "FILE") || (kind == "PATH" && !parameter->is_option())) return {"files"};
  if (kind == "DIR" || kind == "FOLDER") return {"folders"};
  for (const auto value : parameter->suggestions) answer.push_back(fmt::format("{}\t", value));
  return answer;
}

Answer offer_options(const Command& command, const Command& root) {
  Answer answer{"words"};
  for (const Parameter* option : options_of(command, root)) {
    for (const auto name : split(option->names, ',')) {
      answer.push_back(fmt::format("{}\t{}", name, option->help));
    }
  }
  return answer;
}

Answer offer_subcommands(const Command& command) {
  Answer answer{"words"};
  for (const auto& each : command.subcommands) answer.push_back(each.name + '\t' + each.summary);
  return answer;
}

Answer offer_at(const Place& place, const Command& root, std::string_view typed) {
  if (place.awaiting_value != nullptr) return offer_values(place.awaiting_value);
  if (place.is_option(typed)) {
    const std::size_t equals = typed.find('=');
    if (equals == std::string_view::npos) return offer_options(*place.command, root);
    return offer_values(option_with_value(*place.command, root, typed.substr(0, equals)));
  }
  if (!place.command->subcommands.empty()) return offer_subcommands(*place.command);
  return offer_values(argument_at(place));
}

}  // namespace

std::vector<std::string> complete(const Command& root, std::span<const std::string_view> words) {
  Place place{.command = &root};
  for (std::size_t index = 0; index < words.size(); ++index) {
    const std::string_view word = words[index];
    const auto& choices = place.command->subcommands;
    if (place.command->rest != nullptr && place.awaiting_value == nullptr &&
        !place.is_option(word)) {
      return {fmt::format("command {}", index)};
    }
    if (index + 1 == words.size()) return offer_at(place, root, word);

    if (place.awaiting_value != nullptr) {
      place.awaiting_value = nullptr;
    } else if (place.is_option(word)) {
      place.options_ended = word == "--";
      place.awaiting_value = option_with_value(*place.command, root, word);
    } else if (choices.empty()) {
      ++place.arguments;
    } else {
      const auto chosen = std::ranges::find(choices, word, &Command::name);
      if (chosen == choices.end()) break;
      place = {.command = &*chosen};
    }
  }
  return {"words"};
}

}  // namespace egret::cli
