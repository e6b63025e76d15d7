// The sandbox's files, as egret looks at them from outside to judge one launch.
#pragma once

#include <chrono>

#include "sandbox-launcher/commands/rules.h"
#include "sandbox-launcher/commands/surroundings.h"
#include "sandbox-launcher/plan.h"

namespace egret::sandbox::commands {

// The programs on the sandbox's PATH that rules name, to know their copies by. It takes a look
// again when the last is a second old.
class Originals {
 public:
  struct Original {
    std::string name;
    Path folder;
    Fd place;
    off_t size = 0;
  };

  const std::vector<Original>& find(const Rules& rules, const SandboxPlan& plan, const Fd& root);

 private:
  std::vector<Original> found_;
  std::optional<std::chrono::steady_clock::time_point> looked_;
};

// No path leads out of the root, and nothing but a regular file is opened.
class View final : public Surroundings {
 public:
  // `root` and `program` are places that init has sent. All of these must outlive the view.
  View(const SandboxPlan& plan, const std::vector<Originals::Original>& originals, const Fd& root,
       const Fd& program)
      : plan_(plan), originals_(originals), root_(root), program_(program) {}

  std::vector<std::string> names_of(const Path& program, std::string_view called_as) override;
  std::string start_of(const Path& file) override;
  Path real_folder(const Path& folder) override;
  bool is_outside(const Path& real) const override;
  Path home() const override;
  bool is_out_of_time() const override;

 private:
  // By this thread, so that a while spent suspended does not count.
  static std::chrono::nanoseconds time_worked();

  const SandboxPlan& plan_;
  const std::vector<Originals::Original>& originals_;
  const Fd& root_;
  const Fd& program_;
  const std::chrono::nanoseconds began_ = time_worked();
  // Operands mostly come folder by folder.
  std::string last_folder_;
  Path last_real_folder_;
};

}  // namespace egret::sandbox::commands
