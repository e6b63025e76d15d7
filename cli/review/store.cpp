#include "cli/review/store.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <array>

#include "audit/timestamp.h"
#include "base/crypto.h"
#include "base/remove_tree.h"
#include "base/text.h"
#include "sandbox-launcher/host_path.h"
#include "sandbox-launcher/overlay.h"

namespace egret::cli {
namespace {

namespace review = sandbox::review;

constexpr std::string_view review_heading = "egret-review 1\n";
constexpr std::size_t max_review_file_bytes = std::size_t{4} << 30;
constexpr std::chrono::days settled_reviews_last{30};

// In the order of Stage.
constexpr std::array<std::string_view, 5> review_stages{"waiting", "applying", "applied",
                                                        "discarded", "unchanged"};

struct FieldWriter {
  std::string text{review_heading};

  FieldWriter& add(std::string_view field) {
    text.append(field) += '\0';
    return *this;
  }
  FieldWriter& add(const review::FileState& state) {
    return add(fmt::format("{} {} {} {} {}", state.mode, state.size, state.inode, state.modified,
                           state.changed));
  }
};

class FieldReader {
 public:
  static Result<FieldReader> of(const Path& file) {
    EGRET_ASSIGN(std::string text, read_file(file, max_review_file_bytes));
    FieldReader reader(file, std::move(text));
    if (reader.text_.starts_with(review_heading)) return reader;
    if (!reader.text_.starts_with("egret-review ")) return reader.damage();
    return error("{} was written by a newer egret; upgrade this one", sandbox::shown(file));
  }

  bool has_more() const { return is_whole_ && at_ < text_.size(); }
  Status finish() const { return is_whole_ ? Status{} : damage(); }

  std::string text() {
    const auto end = text_.find('\0', at_);
    is_whole_ = is_whole_ && end != std::string::npos;
    if (!is_whole_) return "";
    const std::size_t start = std::exchange(at_, end + 1);
    return text_.substr(start, end - start);
  }

  review::FileState state() {
    const std::string field = text();
    auto words = split(field, ' ');
    words.resize(5);
    const auto read = [&]<typename Number>(std::size_t index, Number& number) {
      const auto parsed = parse_number<Number>(words[index]);
      is_whole_ = is_whole_ && parsed;
      number = parsed.value_or(0);
    };
    review::FileState state;
    read(0, state.mode);
    read(1, state.size);
    read(2, state.inode);
    read(3, state.modified);
    read(4, state.changed);
    return state;
  }

  Error damage() const { return error("{} is damaged", sandbox::shown(file_)); }

 private:
  FieldReader(Path file, std::string text) : file_(std::move(file)), text_(std::move(text)) {}

  Path file_;
  std::string text_;
  std::size_t at_ = review_heading.size();
  bool is_whole_ = true;
};

Result<review::Survey> read_survey(const Path& file) {
  EGRET_ASSIGN(FieldReader fields, FieldReader::of(file));
  review::Survey survey;
  while (fields.has_more()) {
    std::string path = fields.text();
    survey.emplace_hint(survey.end(), std::move(path), fields.state());
  }
  EGRET_TRY(fields.finish());
  return survey;
}

Result<review::Changes> read_changes(const Path& file) {
  EGRET_ASSIGN(FieldReader fields, FieldReader::of(file));
  review::Changes changes;
  while (fields.has_more())
    changes.push_back(
        {fields.text(), fields.state(), fields.state(), fields.text(), fields.text()});
  EGRET_TRY(fields.finish());
  return changes;
}

Status write_changes(const Path& file, const review::Changes& changes) {
  FieldWriter fields;
  for (const auto& [path, before, after, old_digest, renamed_from] : changes)
    fields.add(path).add(before).add(after).add(old_digest).add(renamed_from);
  return replace_file(file, fields.text);
}

}  // namespace

std::string_view name_of(ReviewStore::Stage stage) {
  return review_stages.at(static_cast<std::size_t>(stage));
}

Result<ReviewStore> ReviewStore::lock(const Path& folder, bool keeps_it) {
  EGRET_ASSIGN(Fd lock, open_file(folder, O_RDONLY | O_DIRECTORY));
  ReviewStore store(folder, std::move(lock));
  store.is_busy_ = ::flock(store.lock_.get(), (keeps_it ? LOCK_EX : LOCK_SH) | LOCK_NB) != 0;
  if (!keeps_it) store.lock_.reset();
  return store;
}

// `about` comes last: until then, nothing takes the folder for a review.
Result<ReviewStore> ReviewStore::begin(const Path& folder, const Path& workspace,
                                       std::string agent) {
  tidy(folder.parent_path());
  EGRET_TRY(sandbox::make_overlay_folders(folder, workspace));
  EGRET_ASSIGN(ReviewStore store, lock(folder, true));
  store.about_ = {.agent = std::move(agent),
                  .workspace = workspace,
                  .started = audit::timestamp(audit::current_time()),
                  .draft_name = ".egret-" + random_hex(16)};
  EGRET_ASSIGN(const auto real, review::Tree::open(workspace));
  EGRET_ASSIGN(const review::Survey survey, review::survey(real));
  FieldWriter fields;
  for (const auto& [path, state] : survey) fields.add(path).add(state);
  EGRET_TRY(replace_file(folder / "survey", fields.text));
  EGRET_TRY(store.advance(Stage::waiting));
  return store;
}

Result<ReviewStore> ReviewStore::open(const Path& folder, bool to_decide) {
  if (!sandbox::is_present(folder / "about")) {
    return Error{fmt::format("run {} has no changes to review; `workspace_mode: review` keeps them",
                             sandbox::shown(folder.filename())),
                 ENOENT};
  }
  EGRET_ASSIGN(ReviewStore store, lock(folder, to_decide));
  EGRET_ASSIGN(FieldReader fields, FieldReader::of(folder / "about"));
  const auto* stage = std::ranges::find(review_stages, fields.text());
  if (stage == review_stages.end()) return fields.damage();
  store.about_ = {static_cast<Stage>(stage - review_stages.begin()), fields.text(), fields.text(),
                  fields.text(), fields.text()};
  EGRET_TRY(fields.finish());
  // A crash may have come between the decision and this.
  if (to_decide && store.is_settled() && !store.is_busy_) EGRET_TRY(store.remove_changes());
  return store;
}

Result<std::vector<ReviewStore>> ReviewStore::all_waiting(const Path& parent) {
  std::vector<ReviewStore> stores;
  for (const std::string& name : names_in(parent)) {
    auto store = open(parent / name);
    if (!store && store.error().code != ENOENT) return store.error();
    if (store && !store->is_settled()) stores.push_back(std::move(*store));
  }
  std::ranges::sort(stores, {}, [](const ReviewStore& store) { return store.about_.started; });
  return stores;
}

// A folder with no `about` is that of a run that never started.
void ReviewStore::tidy(const Path& parent) {
  const auto horizon = std::filesystem::file_time_type::clock::now() - settled_reviews_last;
  for (const std::string& name : names_in(parent)) {
    std::error_code unknown;
    if (std::filesystem::last_write_time(parent / name, unknown) > horizon || unknown) continue;
    const auto store = open(parent / name);
    if (store ? store->is_settled() : store.error().code == ENOENT)
      std::ignore = remove_tree(parent / name);
  }
}

Result<review::Tree> ReviewStore::written() const {
  return review::Tree::open(folder_ / sandbox::written_folder);
}

// A run that was killed has left them to be worked out.
Result<review::Changes> ReviewStore::changes() const {
  if (is_settled()) return review::Changes{};
  if (auto kept = read_changes(folder_ / "changes"); kept || kept.error().code != ENOENT)
    return kept;
  EGRET_ASSIGN(const review::Survey survey, read_survey(folder_ / "survey"));
  EGRET_ASSIGN(const auto real, review::Tree::open(about_.workspace));
  EGRET_ASSIGN(const auto tree, written());
  EGRET_ASSIGN(review::Changes changes, review::find_changes(survey, tree, real, !is_busy_));
  if (!is_busy_) EGRET_TRY(write_changes(folder_ / "changes", changes));
  return changes;
}

Result<review::Branches> ReviewStore::branches() const {
  EGRET_ASSIGN(const auto real, review::Tree::open(about_.workspace));
  EGRET_ASSIGN(const auto tree, written());
  return review::find_moved_branches(tree, real);
}

Status ReviewStore::advance(Stage stage) {
  FieldWriter fields;
  fields.add(name_of(stage)).add(about_.agent).add(about_.workspace.native());
  EGRET_TRY(
      replace_file(folder_ / "about", fields.add(about_.started).add(about_.draft_name).text));
  about_.stage = stage;
  return is_settled() ? remove_changes() : Status{};
}

Status ReviewStore::remove_changes() const {
  for (const char* name :
       {sandbox::written_folder, sandbox::scratch_folder, "survey", "changes", "scratch"})
    EGRET_TRY(remove_tree(folder_ / name));
  return {};
}

}  // namespace egret::cli
