// What a gateway's log is told of the gateway itself: its start and end, policies and credentials.
#pragma once

#include <memory>
#include <string>

#include "cli/policy_file.h"
#include "proxy/agent.h"
#include "proxy/pipeline/logbook.h"

namespace egret::cli {

// What a record says of a policy beside its digest. Both are empty for one file under no base.
struct LoggedLayers {
  explicit LoggedLayers(const PolicyFile& file);

  std::vector<std::string> base_digests;
  std::vector<std::string> files;  // The digests of all its texts, and of its bases'.
};

class RunLog {
 public:
  static std::string new_id();

  // Starts the chain of a new run. Its own records are `agent`'s.
  static Result<std::unique_ptr<RunLog>> open(const Path& state_folder, std::string agent,
                                              audit::Settings settings, std::string id);
  RunLog(std::string id, std::string agent, std::unique_ptr<audit::ChainWriter> chain);

  const std::string& id() const { return id_; }
  proxy::Logbook& book() { return book_; }

  Status note_start(std::initializer_list<audit::Field> fields);
  void keep_policy(const PolicyFile& file);  // Its text, for exports. note_policy() does so too.
  void note_policy(const PolicyFile& file, std::string_view result);
  void note_rejection(std::string_view agent, const Path& file, const Error& cause);

  // Has the values concealed, and records how they differ from `before`'s, if that is given.
  // Returns whether they do. Call it before `now` is in force.
  bool note_credentials(const proxy::Agent& now, const proxy::Agent* before);

  // Call it once no other thread uses the book.
  // `cause` is empty for a run that ended by itself.
  Status seal(int exit_status, std::string_view cause);

 private:
  std::string id_;
  std::string agent_;
  std::unique_ptr<audit::ChainWriter> chain_;
  proxy::Logbook book_;
};

}  // namespace egret::cli
