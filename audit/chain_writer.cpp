#include "audit/chain_writer.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "audit/chain_file.h"
#include "audit/chain_parts.h"
#include "audit/ledger.h"
#include "audit/record_encoder.h"
#include "base/text.h"

namespace egret::audit {
namespace {

bool is_run_id(std::string_view run) {
  const auto fits = [](char c) { return is_alnum(c) || c == '-' || c == '_'; };
  return !run.empty() && run.size() <= 64 && std::all_of(run.begin(), run.end(), fits);
}

// 2026-01/20260131T235959Z-RUN.jsonl
std::string chain_file_name(std::string_view run) {
  const std::string time = timestamp(current_time());
  std::string second = time.substr(0, time.find('.'));
  std::erase_if(second, [](char c) { return c == '-' || c == ':'; });
  return fmt::format("{}/{}Z-{}.jsonl", time.substr(0, time.rfind('-')), second, run);
}

JsonWriter begin_own_record(LineMaker& lines, std::string_view event, std::string_view run,
                            std::string_view agent) {
  auto json = lines.begin(event);
  json.text("run", run).text("agent", agent.substr(0, max_text_size));
  return json;
}

JsonWriter begin_header(LineMaker& lines, std::string_view run, std::string_view agent,
                        const SigningKey& key) {
  auto json = begin_own_record(lines, events::chain_header, run, agent);
  json.number("version", format_version).text("key", key.public_key());
  return json;
}

}  // namespace

struct ChainWriter::State {
  Disk& disk;
  Settings settings;
  Path folder;
  std::string run;
  std::string file_name;
  RecordEncoder encoder;
  std::unique_ptr<ChainFile> file;  // Null once the ledger has the seal.
  std::string own_agent;
  std::string header;
  SigningKey key;
  std::function<void(std::string_view)> copy;

  Sequence last_signed = 1;
  std::uint64_t bytes_written = 0;
  std::uint64_t retry_rotation_at = 0;  // A size of the file, after a rotation failed.
  std::map<std::string, std::vector<std::string>> policies;  // The digests in force, by agent.

  std::string buffer;          // Whole lines that the file does not have yet.
  std::optional<Error> fault;  // Why the last write failed, if it did.
  std::int64_t dropped = 0;    // Records that no `log_gap` has counted yet.
  bool dropped_a_request = false;
  bool ended = false;  // The seal is in the buffer or the file.
};

Result<std::unique_ptr<ChainWriter>> ChainWriter::open(const Path& state_folder, std::string run,
                                                       const std::string& agent, Settings settings,
                                                       Disk& disk) {
  if (!is_run_id(run)) return error("\"{}\" is not a run id", printable(run));
  survive_file_size_limit();
  const Path folder = std::filesystem::absolute(state_folder) / log_folder_name;

  // The file comes before its ledger entry, so that a listed file which is missing is never the
  // work of a crash. The lock hides the step between them from a verifier.
  EGRET_ASSIGN(auto ledger, Ledger::lock(disk, folder));
  std::string file_name = chain_file_name(run);
  RecordEncoder encoder(run, agent);
  std::string header;
  begin_header(encoder.lines(), run, agent, ledger.key());
  encoder.lines().finish_signed(ledger.key(), header);
  EGRET_ASSIGN(auto file, ChainFile::create(disk, folder / file_name, header));
  EGRET_TRY(ledger.enter(events::chain_started, run, file_name, encoder.head()));

  return std::make_unique<ChainWriter>(std::make_unique<State>(
      State{disk, settings, folder, std::move(run), std::move(file_name), std::move(encoder),
            std::move(file), agent, std::move(header), ledger.key()}));
}

ChainWriter::ChainWriter(std::unique_ptr<State> state) : state_(std::move(state)) {}

ChainWriter::~ChainWriter() {
  try {
    if (!state_->ended) static_cast<void>(flush());
  } catch (const std::exception&) {
    // Signing failed. What the file has reads as a crashed run, as it would have anyway.
  }
}

void ChainWriter::speak_for(std::string_view agent) { state_->encoder.speak_for(agent); }

void ChainWriter::configure(Settings settings) { state_->settings = settings; }

void ChainWriter::copy_to(std::function<void(std::string_view lines)> copy) {
  state_->copy = std::move(copy);
  state_->copy(state_->header);
}

void ChainWriter::conceal(std::string_view name, const Secret& value) {
  state_->encoder.concealer().add(name, value);
}

std::string ChainWriter::concealed(std::string_view text) const {
  std::string storage;
  return std::string(state_->encoder.concealer().conceal(text, storage));
}

Status ChainWriter::keep_policy(std::string_view agent,
                                const std::map<std::string, std::string>& texts) {
  std::vector<std::string>& digests = state_->policies[std::string(agent)];
  digests.clear();
  for (const auto& entry : texts) digests.push_back(entry.first);
  for (const auto& [digest, text] : texts) {
    const Path path = state_->folder / policy_text_name(digest);
    if (text.empty() || ::access(path.c_str(), F_OK) == 0 || concealed(text) != text) continue;
    EGRET_TRY(make_private_folder(path.parent_path()));
    EGRET_TRY(create_file_once(path, text));
  }
  return {};
}

Sequence ChainWriter::append(const RequestRecord& record) {
  if (!admit()) {
    state_->dropped_a_request = true;
    return dropped_request;
  }
  state_->encoder.encode(record, state_->buffer);
  return state_->encoder.head().sequence;
}

// Without its outcome, the intent of a refused request would read as if the request had left.
void ChainWriter::append(const OutcomeRecord& record) {
  if (state_->ended || record.request == dropped_request) {
    ++state_->dropped;
    return;
  }
  checkpoint_if_due();
  state_->encoder.encode(record, state_->buffer);
}

void ChainWriter::append(std::string_view event, std::initializer_list<Field> fields) {
  append(FindingRecord{event, fields});
}

void ChainWriter::append(const FindingRecord& record) {
  if (admit()) state_->encoder.encode(record, state_->buffer);
}

void ChainWriter::append_own(std::string_view event, std::initializer_list<Field> fields) {
  speak_for(state_->own_agent);
  append(event, fields);
}

void ChainWriter::checkpoint() {
  const bool is_news = state_->encoder.head().sequence > state_->last_signed;
  if (is_news && !state_->ended) append_signed(events::checkpoint);
}

std::uint64_t ChainWriter::bytes_appended() const {
  return state_->bytes_written + state_->buffer.size();
}

Result<Receipt> ChainWriter::flush() {
  State& state = *state_;
  if (state.ended) return error("the log of run {} has ended", state.run);
  const bool dropped_a_request = std::exchange(state.dropped_a_request, false);
  const std::optional<Error> earlier_fault = state.fault;

  if (!state.buffer.empty() || state.file->sync_failed()) EGRET_TRY(write_buffer());
  if (state.dropped > 0) {
    append_own("log_gap", {{"dropped", std::exchange(state.dropped, 0)}});
    EGRET_TRY(write_buffer());
  }
  // The log works again, but one of the requests that wait for this receipt is not in it.
  if (dropped_a_request) return earlier_fault.value();
  const Receipt receipt(state.encoder.head().sequence);
  rotate_if_due();
  return receipt;
}

Status ChainWriter::seal() {
  State& state = *state_;
  if (!state.file) return {};
  if (!state.ended) {
    // The first failure of some kinds only reports; the next call repairs.
    if (!flush()) EGRET_TRY(flush());
    append_signed(events::seal);
    state.ended = true;
  }
  EGRET_TRY(state.file->append(state.buffer, true));
  if (state.copy) state.copy(state.buffer);
  state.buffer.clear();

  EGRET_ASSIGN(auto ledger, Ledger::lock(state.disk, state.folder));
  EGRET_TRY(ledger.enter(events::chain_sealed, state.run, state.file_name, state.encoder.head()));
  state.file.reset();
  return {};
}

// Whether there is room for another record. Counts it as dropped if not.
bool ChainWriter::admit() {
  const bool room = !state_->ended && (!state_->fault || state_->buffer.size() < max_backlog_size);
  if (room) {
    checkpoint_if_due();
  } else {
    ++state_->dropped;
  }
  return room;
}

void ChainWriter::checkpoint_if_due() {
  if (state_->encoder.head().sequence - state_->last_signed >= max_unsigned_records) checkpoint();
}

void ChainWriter::append_signed(std::string_view event) {
  State& state = *state_;
  begin_own_record(state.encoder.lines(), event, state.run, state.own_agent);
  state.encoder.lines().finish_signed(state.key, state.buffer);
  state.last_signed = state.encoder.head().sequence;
}

// A rotation that fails loses nothing: the chain goes on in the file that it has.
void ChainWriter::rotate_if_due() {
  State& state = *state_;
  if (state.file->size() < std::max(state.settings.rotate, state.retry_rotation_at)) return;
  const Status rotated = rotate();
  state.retry_rotation_at = rotated ? 0 : state.file->size() + state.settings.rotate / 8;
  if (!rotated && !state.fault) append_own("log_fault", {{"error", rotated.error().message}});
}

// The ledger's entry is the one step that makes the new file a part of the chain.
Status ChainWriter::rotate() {
  State& state = *state_;
  checkpoint();
  EGRET_TRY(write_buffer(true));

  const Link previous = state.encoder.head();
  const PartName part = PartName::of(state.file_name).next();
  const std::string name = part.file();
  std::set<std::string> in_force;
  for (const auto& entry : state.policies)
    in_force.insert(entry.second.begin(), entry.second.end());
  const std::vector<std::string> policies(in_force.begin(), in_force.end());
  LineMaker lines(previous);
  auto json = begin_header(lines, state.run, state.own_agent, state.key);
  json.number("part", part.number).text("previous", previous.hash).texts("policies", policies);
  std::string header;
  lines.finish_signed(state.key, header);

  EGRET_ASSIGN(auto ledger, Ledger::lock(state.disk, state.folder));
  EGRET_ASSIGN(auto file, ChainFile::create(state.disk, state.folder / name, header));
  Status entered = ledger.enter_part(state.run, name, lines.head(), state.file_name, previous.hash);
  if (!entered) {
    ::unlink((state.folder / name).c_str());
    return entered;
  }
  state.last_signed = lines.head().sequence;
  state.encoder.lines() = std::move(lines);
  state.file = std::move(file);
  state.file_name = name;
  if (state.copy) state.copy(header);
  return {};
}

Status ChainWriter::write_buffer(bool durably) {
  State& state = *state_;
  Status written =
      state.file->append(state.buffer, durably || state.settings.sync == Settings::Sync::always);
  if (written) {
    if (state.copy) state.copy(state.buffer);
    state.bytes_written += state.buffer.size();
    state.buffer.clear();
    state.fault.reset();
    return {};
  }
  if (!state.fault) append_own("log_fault", {{"error", written.error().message}});
  state.fault = written.error();
  return written;
}

}  // namespace egret::audit
