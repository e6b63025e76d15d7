#include "cli/environment/inputs.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "sandbox-launcher/environment/tree.h"
#include "sandbox-launcher/host_path.h"

namespace egret::cli {
namespace {

constexpr std::array usual_build_inputs{
    "requirements*.txt", "constraints*.txt",  "pyproject.toml",      "setup.py",  "setup.cfg",
    "Pipfile",           "Pipfile.lock",      "poetry.lock",         "uv.lock",   "package.json",
    "pnpm-lock.yaml",    "package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "Cargo.toml",
    "Cargo.lock",        "Gemfile",           "Gemfile.lock",        "go.mod",    "go.sum"};

// No shell is asked, so a name that it would put together is missed.
std::set<Path> words_of_script(std::string script) {
  std::ranges::replace_if(
      script,
      [](char c) {
        return contains("\t\n\"'`=;&|()<>", {&c, 1});
      },
      ' ');
  std::set<Path> words;
  for (const auto word : split(script, ' ')) {
    const Path path = Path(word).lexically_normal();
    if (path.has_filename() && path.is_relative() && *path.begin() != "..") words.insert(path);
  }
  return words;
}

class InputReader {
 public:
  explicit InputReader(const sandbox::SandboxPlan& plan) : plan_(plan) {}

  Status add_usual(const Path& pattern) {
    for (const Path& name : matches_of(pattern)) EGRET_TRY(add_if_fit(name));
    return {};
  }

  Status add_named(const Path& pattern) {
    for (const Path& name : matches_of(pattern)) {
      const auto real = locate(name);
      if (real && sandbox::is_folder(*real)) {
        EGRET_TRY(sandbox::walk_tree(
            *real, [&](const sandbox::TreeItem& item) { return add_if_fit(name / item.path); }));
      } else if (contains(pattern.native(), "*")) {
        EGRET_TRY(add_if_fit(name));
      } else if (const Status added = add(name); !added) {
        return error("sandbox.build.inputs: {}", added.error().message);
      }
    }
    return {};
  }

  ProjectFiles files;

 private:
  std::vector<Path> matches_of(const Path& pattern) const {
    if (!contains(pattern.native(), "*")) return {pattern};
    std::vector<Path> names;
    for (const Path& match : sandbox::expand(plan_.workspace / pattern).matches) {
      if (auto name = sandbox::below(match, plan_.workspace)) names.push_back(std::move(*name));
    }
    return names;
  }

  Result<Path> locate(const Path& name) const {
    const sandbox::Resolved real = sandbox::resolve(plan_.workspace / name);
    const std::string shown = sandbox::shown(name);
    if (!sandbox::below(real.path, plan_.workspace))
      return error("{} leads out of the workspace; put the file itself there", shown);
    if (!real.exists) return error("the workspace has no {}; make it, or take it out", shown);
    if (!plan_.exposes(real.path)) return error("{} is hidden from the sandbox", shown);
    return real.path;
  }

  // A log that the script names is its output, and would be packed.
  Status add_if_fit(const Path& name) {
    if (name.extension() == ".log") return {};
    Status added = add(name);
    return !added && added.error().code == EFBIG ? added : Status();
  }

  // What was located is opened through no link, in case one has been put there since.
  Status add(const Path& name) {
    if (files.contains(name)) return {};
    EGRET_ASSIGN(const Path real, locate(name));
    if (!sandbox::is_file(real)) return error("{} is not a regular file", sandbox::shown(name));
    EGRET_ASSIGN(const Fd folder, sandbox::open_place(real.parent_path()));
    EGRET_ASSIGN(const Fd file, sandbox::TreeItem{folder, real.filename(), name}.open());
    const auto bytes = read_secret(file.get(), sandbox::shown(name), max_input_bytes - size_);
    if (files.size() == max_input_files || (!bytes && bytes.error().code == EFBIG)) {
      return Error{fmt::format("with {}, the build's inputs are over {} files or {} MiB; list "
                               "fewer under sandbox.build.inputs",
                               sandbox::shown(name), max_input_files, max_input_bytes >> 20),
                   EFBIG};
    }
    if (!bytes) return bytes.error();
    size_ += bytes->size();
    struct stat info {};
    files[name] = {std::string(bytes->reveal()),
                   ::fstat(file.get(), &info) == 0 && (info.st_mode & S_IXUSR) != 0};
    return {};
  }

  const sandbox::SandboxPlan& plan_;
  std::size_t size_ = 0;
};

}  // namespace

Result<ProjectFiles> read_inputs(const sandbox::BuildRecipe& build,
                                 const sandbox::SandboxPlan& plan) {
  InputReader reader(plan);
  if (build.inputs) {
    for (const Path& pattern : *build.inputs) EGRET_TRY(reader.add_named(pattern));
  } else {
    for (const char* pattern : usual_build_inputs) EGRET_TRY(reader.add_usual(pattern));
    for (const Path& word : words_of_script(build.script)) {
      // `rm -rf *` names no input.
      if (!contains(word.native(), "*") || word.has_extension()) EGRET_TRY(reader.add_usual(word));
    }
  }
  return std::move(reader.files);
}

}  // namespace egret::cli
