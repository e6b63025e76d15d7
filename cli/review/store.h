// One run's changes, in `reviews/RUN/` of the state folder. Beside the overlay's two folders are:
//
//   about    whose they are, and how far they have come
//   survey   the workspace at the start
//   changes  what differs, once the run is over
//
// Each is the line `egret-review 1`, and then fields that each end in a zero byte. The run has a
// lock on the folder, and so has whoever decides on the changes.
#pragma once

#include <string>
#include <vector>

#include "sandbox-launcher/review/branches.h"
#include "sandbox-launcher/review/changes.h"

namespace egret::cli {

class ReviewStore {
 public:
  enum class Stage { waiting, applying, applied, discarded, unchanged };

  struct About {
    Stage stage = Stage::waiting;
    std::string agent;
    Path workspace;
    std::string started;
    std::string draft_name;  // For sandbox::review::apply().
  };

  // Makes the folder, and surveys the workspace.
  static Result<ReviewStore> begin(const Path& folder, const Path& workspace, std::string agent);

  // The error's code is ENOENT if there is none. Only with `to_decide` does it keep the lock.
  static Result<ReviewStore> open(const Path& folder, bool to_decide = false);

  // Those whose changes wait for a decision, oldest first.
  static Result<std::vector<ReviewStore>> all_waiting(const Path& parent);

  std::string run() const { return folder_.filename(); }
  const About& about() const { return about_; }
  bool is_settled() const { return about_.stage > Stage::applying; }

  // Whether another process had the lock. Nothing may be decided then.
  bool is_busy() const { return is_busy_; }

  // A path for the holder of the lock, which is cleared with the changes.
  Path scratch_file() const { return folder_ / "scratch"; }

  Result<sandbox::review::Tree> written() const;
  Result<sandbox::review::Changes> changes() const;
  Result<sandbox::review::Branches> branches() const;

  // A stage that settles it also removes the changes.
  Status advance(Stage stage);

 private:
  ReviewStore(Path folder, Fd lock) : folder_(std::move(folder)), lock_(std::move(lock)) {}

  static Result<ReviewStore> lock(const Path& folder, bool keeps_it);
  static void tidy(const Path& parent);
  Status remove_changes() const;

  Path folder_;
  Fd lock_;
  bool is_busy_ = false;
  About about_;
};

std::string_view name_of(ReviewStore::Stage stage);

inline Path reviews_folder(const Path& state_folder) { return state_folder / "reviews"; }

}  // namespace egret::cli
