// The channels of conda, mamba and micromamba, from their rc files and CONDA_ variables.
#include <algorithm>

#include "base/crypto.h"
#include "base/text.h"
#include "mirrors/survey.h"

namespace egret::mirrors {
namespace {

using Settings = std::vector<Setting>;

struct CondaSettings {
  Settings channels;  // The strongest first.
  Settings channel_alias;
  Settings default_channels;
  std::map<std::string, Settings> custom_channels;    // The URL above each channel.
  std::map<std::string, Settings> mirrored_channels;  // Each channel's own URLs.
};

// The weakest first.
std::vector<Path> conda_files(const Operator& host) {
  std::vector<Path> folders{host.system / "conda"};
  if (const auto conda = host.find_program("conda")) folders.push_back(installed_in(*conda, 2));
  if (const auto conda = host.variable("CONDA_EXE")) folders.push_back(installed_in(*conda, 2));
  if (const auto root = host.variable("MAMBA_ROOT_PREFIX")) folders.emplace_back(*root);
  folders.insert(folders.end(), {host.config_home() / "conda", host.home / ".conda"});

  std::vector<Path> files;
  for (const Path& folder : folders) {
    files.insert(files.end(), {folder / ".condarc", folder / "condarc", folder / ".mambarc"});
    const auto parts = Survey::files_in(folder / "condarc.d", {".yml", ".yaml"});
    files.insert(files.end(), parts.begin(), parts.end());
  }
  files.insert(files.end(), {host.home / ".condarc", host.home / ".mambarc",
                             host.path_in("CONDARC", ""), host.path_in("MAMBARC", "")});
  return files;
}

Result<Settings> conda_values(const Operator& host, const config::Node& node) {
  Settings values;
  EGRET_ASSIGN(const auto items, node.is_blank() ? std::vector<config::Node>() : node.items());
  for (const config::Node& item : items) {
    EGRET_ASSIGN(const std::string text, item.text());
    values.push_back({host.expand(text), item.position()});
  }
  return values;
}

// Lays `root` over what is there. Lists add up, and the first of any other setting wins.
Status add_conda_settings(const Operator& host, const config::Node& root, CondaSettings& settings) {
  if (!root.is_map()) return {};
  const auto prepend = [&host](const config::Node& node, Settings& values) -> Status {
    EGRET_ASSIGN(const Settings more, conda_values(host, node));
    values.insert(values.begin(), more.begin(), more.end());
    return {};
  };
  EGRET_TRY(prepend(root["channels"], settings.channels));
  EGRET_TRY(prepend(root["channel_alias"], settings.channel_alias));
  EGRET_TRY(prepend(root["default_channels"], settings.default_channels));
  for (const auto& [key, channels] :
       {std::pair("custom_channels", &settings.custom_channels),
        std::pair("mirrored_channels", &settings.mirrored_channels)}) {
    EGRET_ASSIGN(const auto entries, root[key].entries());
    for (const auto& entry : entries) EGRET_TRY(prepend(entry.value, (*channels)[entry.name]));
  }
  return {};
}

Result<CondaSettings> read_conda_settings(Survey& survey) {
  const Operator& host = survey.host();
  CondaSettings settings;
  for (const Path& file : conda_files(host)) {
    EGRET_ASSIGN(const config::Node root, survey.read_yaml(file));
    EGRET_TRY(add_conda_settings(host, root, settings));
  }
  for (const auto& [name, values] :
       {std::pair("CONDA_CHANNELS", &settings.channels),
        std::pair("CONDA_CHANNEL_ALIAS", &settings.channel_alias),
        std::pair("MAMBA_CHANNEL_ALIAS", &settings.channel_alias),
        std::pair("CONDA_DEFAULT_CHANNELS", &settings.default_channels)}) {
    const std::string list = host.variable(name).value_or("");
    auto place = values->begin();
    for (const auto item : split(list, ',')) {
      if (!trim(item).empty()) place = values->insert(place, {std::string(trim(item)), name}) + 1;
    }
  }
  return settings;
}

Result<CondaSettings> ask_conda_for_its_defaults(Survey& survey) {
  const Operator& host = survey.host();
  for (const std::string_view name : {"micromamba", "conda", "mamba"}) {
    const auto program = host.find_program(name);
    // conda cannot be told to leave its files alone, and would read one that was ignored here.
    if (!program || (name == "conda" && !survey.findings().warnings.empty())) continue;
    auto words = words_of(name == "conda" ? "config --show" : "config list --all --no-rc");
    words.insert(words.end(), {"channels", "channel_alias", "default_channels"});
    EGRET_ASSIGN(const std::string answer, host.ask(*program, std::move(words)));
    EGRET_ASSIGN(const auto root, config::parse_document(answer, *program, program->native()));
    CondaSettings defaults;
    EGRET_TRY(add_conda_settings(host, root, defaults));
    return defaults;
  }
  return error(
      "no channel's URL is configured, and PATH has no conda, mamba or micromamba out of every "
      "agent's reach to name "
      "its own; install one, or list URLs under `channels` in ~/.condarc");
}

class Channels {
 public:
  Channels(Survey& survey, CondaSettings settings)
      : survey_(survey), settings_(std::move(settings)) {}

  // Allows the channels that are listed, and returns a condarc that names them.
  Result<std::string> allow_all() {
    EGRET_ASSIGN(const Settings channels, own_or_default(&CondaSettings::channels));
    std::vector<std::string> names;
    for (const Setting& channel : channels) {
      EGRET_ASSIGN(const std::string name, allow(channel));
      if (!name.empty() && std::ranges::count(names, name) == 0) names.push_back(name);
    }
    std::string condarc = "channels: " + yaml_list(names) + "\n";
    for (const auto& [key, value] : carried_) condarc += fmt::format("{}: {}\n", key, value);
    for (const auto& [key, channels_of_key] : carried_maps_) {
      condarc += key + ":\n";
      for (const auto& [name, value] : channels_of_key) {
        condarc += fmt::format("  {}: {}\n", in_quotes(name), value);
      }
    }
    return condarc;
  }

 private:
  static std::string yaml_list(std::vector<std::string> items) {
    for (std::string& item : items) item = in_quotes(item);
    return fmt::format("[{}]", fmt::join(items, ", "));
  }

  // The client is asked only for what the operator has not set.
  Result<Settings> own_or_default(Settings CondaSettings::*member) {
    if (!(settings_.*member).empty()) return settings_.*member;
    if (!defaults_) {
      EGRET_ASSIGN(defaults_, ask_conda_for_its_defaults(survey_));
    }
    return (*defaults_).*member;
  }

  // Allows `channel` below each URL, and returns the URLs. A token is a `/t/TOKEN` in the path.
  Result<std::vector<std::string>> allow_below(const Settings& urls, std::string_view channel,
                                               bool configured = true) {
    std::vector<std::string> inside;
    for (Setting url : urls) {
      if (const auto token = url.value.find("/t/"); token != std::string::npos) {
        url.value.erase(token, url.value.find('/', token + 3) - token);
      }
      EGRET_ASSIGN(auto mirror, survey_.parse(url));
      if (!mirror) continue;
      mirror->configured = configured;
      survey_.allow(mirror->below(channel));
      inside.push_back(mirror->url());
    }
    return inside;
  }

  // Returns how the sandbox is to name it, or nothing.
  Result<std::string> allow(const Setting& channel) {
    const std::string& name = channel.value;
    if (name == "nodefaults" || name == "local") return name;
    if (contains(name, ":/") || name.starts_with('/')) {
      EGRET_ASSIGN(const auto urls, allow_below({channel}, ""));
      return urls.empty() ? "" : urls.front();
    }
    if (name == "defaults") {
      EGRET_ASSIGN(const Settings all, own_or_default(&CondaSettings::default_channels));
      EGRET_ASSIGN(const auto urls, allow_below(all, "", !settings_.default_channels.empty()));
      carried_["default_channels"] = yaml_list(urls);
    } else if (settings_.mirrored_channels.contains(name)) {
      EGRET_ASSIGN(const auto urls, allow_below(settings_.mirrored_channels[name], ""));
      carried_maps_["mirrored_channels"][name] = yaml_list(urls);
    } else {
      EGRET_TRY(allow_by_name(name));
    }
    return name;
  }

  Status allow_by_name(const std::string& name) {
    const std::string owner = name.substr(0, name.find('/'));  // Of `conda-forge/label/dev`.
    const bool custom = settings_.custom_channels.contains(owner);
    EGRET_ASSIGN(Settings above, custom ? settings_.custom_channels[owner]
                                        : own_or_default(&CondaSettings::channel_alias));
    if (above.size() > 1) above.resize(1);
    EGRET_ASSIGN(const auto urls,
                 allow_below(above, name, custom || !settings_.channel_alias.empty()));
    for (const std::string& url : urls) {
      (custom ? carried_maps_["custom_channels"][owner] : carried_["channel_alias"]) =
          in_quotes(url);
    }
    return {};
  }

  Survey& survey_;
  CondaSettings settings_;
  std::optional<CondaSettings> defaults_;
  Variables carried_;  // Values in YAML, by key.
  std::map<std::string, Variables> carried_maps_;
};

// An operator may list a mirror of it by its URL.
Result<CondaSettings> read_conda_forge_settings(Survey& survey) {
  EGRET_ASSIGN(CondaSettings settings, read_conda_settings(survey));
  const auto mirror = std::ranges::find_if(settings.channels, [](const Setting& channel) {
    return channel.value.ends_with("/conda-forge") || channel.value.ends_with("/conda-forge/");
  });
  settings.channels = {mirror != settings.channels.end() ? *mirror : Setting{"conda-forge"}};
  return settings;
}

Status allow_conda_channels(Survey& survey, CondaSettings settings) {
  EGRET_ASSIGN(const std::string condarc, Channels(survey, std::move(settings)).allow_all());
  if (survey.findings().mirrors.empty()) {
    return error("no HTTP channel is configured; list one under `channels` in ~/.condarc");
  }
  survey.findings().variables["CONDARC"] = survey.add_file({"condarc", condarc});
  return {};
}

}  // namespace

Status survey_conda(Survey& survey) {
  EGRET_ASSIGN(CondaSettings settings, read_conda_settings(survey));
  return allow_conda_channels(survey, std::move(settings));
}

Result<Findings> find_conda_forge(const Operator& host) {
  Survey survey(host);
  EGRET_ASSIGN(CondaSettings settings, read_conda_forge_settings(survey));
  EGRET_TRY(allow_conda_channels(survey, std::move(settings)));
  return std::move(survey.findings());
}

Result<std::string> conda_forge_settings_digest(const Operator& host) {
  Survey survey(host);
  EGRET_ASSIGN(CondaSettings settings, read_conda_forge_settings(survey));
  std::string text;
  for (const Settings& values :
       {settings.channels, settings.channel_alias, settings.custom_channels["conda-forge"],
        settings.mirrored_channels["conda-forge"]}) {
    for (const Setting& setting : values) text += in_quotes(setting.value);
    text += '\n';
  }
  return sha256(text).hex();
}

}  // namespace egret::mirrors
