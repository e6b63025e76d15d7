// Finding the registries of a package preset in the operator's own client configuration.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/node.h"
#include "mirrors/operator.h"
#include "policy/mirror.h"
#include "sandbox-launcher/plan.h"

namespace egret::mirrors {

using policy::Mirror;
using sandbox::ClientFile;

// Nothing here holds a password or a token.
struct Findings {
  std::vector<Mirror> mirrors;
  bool replace_public = false;

  // What makes the client in the sandbox use those mirrors.
  Variables variables;
  std::vector<ClientFile> files;

  std::vector<Path> secret_files;     // Configuration that holds credentials, to be hidden.
  std::vector<std::string> warnings;  // Configuration that was ignored.
  std::vector<std::string> notes;     // What was left out of the rest.
};

// Reads files and may run the client.
Result<Findings> find_mirrors(std::string_view preset, const Operator& host);

// The same for the `conda` preset with conda-forge as its one channel.
Result<Findings> find_conda_forge(const Operator& host);

// A digest of the settings that say where that channel is. It runs nothing.
Result<std::string> conda_forge_settings_digest(const Operator& host);

// A setting's value, and the file or variable that it came from.
struct Setting {
  std::string value;
  std::string source;
};

// What the reader of each client's configuration works with.
class Survey {
 public:
  explicit Survey(const Operator& host) : host_(host) {}

  const Operator& host() const { return host_; }
  Findings& findings() { return findings_; }

  // A file as UTF-8 with LF line endings. Empty if it is absent, or is not safe, which is a
  // warning.
  Result<std::string> read(const Path& file);
  Result<config::Node> read_yaml(const Path& file);

  // The files in `folder` whose names have one of `endings`, in order.
  static std::vector<Path> files_in(const Path& folder,
                                    std::initializer_list<std::string_view> endings);

  // A registry's URL, less its credentials. Nothing if it is not HTTP, as with `file:`.
  Result<std::optional<Mirror>> parse(const Setting& url);

  // Makes a mirror reachable, and returns its URL for the sandbox.
  std::string allow(const Mirror& mirror);

  // parse() and allow() together. Empty for nothing.
  Result<std::string> allow(const Setting& url);

  // Returns the file's path in the sandbox.
  std::string add_file(ClientFile file);

 private:
  const Operator& host_;
  Findings findings_;
};

// `text` in double quotes, as YAML, TOML and JSON all read it.
std::string in_quotes(std::string_view text);

// The words of `text`, between runs of white space.
std::vector<std::string> words_of(std::string_view text);

// One for each client, in the file of its name.
Status survey_apt(Survey& survey);
Status survey_cargo(Survey& survey);
Status survey_conda(Survey& survey);
Status survey_go(Survey& survey);
Status survey_maven(Survey& survey);
Status survey_npm(Survey& survey);
Status survey_pip(Survey& survey);
Status survey_rubygems(Survey& survey);

}  // namespace egret::mirrors
