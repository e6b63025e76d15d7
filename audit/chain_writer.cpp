#include "audit/chain_writer.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "audit/chain_file.h"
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
  std::function<void(std::string_view)> copy;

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
  encoder.encode(events::chain_header, std::array{Field{"version", format_version}}, header);
  EGRET_ASSIGN(auto file, ChainFile::create(disk, folder / file_name, header));
  EGRET_TRY(ledger.enter(events::chain_started, run, file_name, encoder.head()));

  return std::make_unique<ChainWriter>(std::make_unique<State>(
      State{disk, settings, folder, std::move(run), std::move(file_name), std::move(encoder),
            std::move(file), agent, std::move(header)}));
}

ChainWriter::ChainWriter(std::unique_ptr<State> state) : state_(std::move(state)) {}

ChainWriter::~ChainWriter() {
  if (!state_->ended) static_cast<void>(flush());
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
  state_->encoder.encode(record, state_->buffer);
}

void ChainWriter::append(std::string_view event, std::initializer_list<Field> fields) {
  if (admit()) state_->encoder.encode(event, fields, state_->buffer);
}

void ChainWriter::append_own(std::string_view event, std::initializer_list<Field> fields) {
  speak_for(state_->own_agent);
  append(event, fields);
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
  return Receipt(state.encoder.head().sequence);
}

Status ChainWriter::seal() {
  State& state = *state_;
  if (!state.file) return {};
  if (!state.ended) {
    // The first failure of some kinds only reports; the next call repairs.
    if (!flush()) EGRET_TRY(flush());
    speak_for(state.own_agent);
    state.encoder.encode(events::seal, {}, state.buffer);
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
  if (!room) ++state_->dropped;
  return room;
}

Status ChainWriter::write_buffer() {
  State& state = *state_;
  Status written = state.file->append(state.buffer, state.settings.sync == Settings::Sync::always);
  if (written) {
    if (state.copy) state.copy(state.buffer);
    state.buffer.clear();
    state.fault.reset();
    return {};
  }
  if (!state.fault) append_own("log_fault", {{"error", written.error().message}});
  state.fault = written.error();
  return written;
}

}  // namespace egret::audit
