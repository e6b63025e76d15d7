#include "audit/record_encoder.h"

#include "base/text.h"

namespace egret::audit {
namespace {

constexpr std::string_view ellipsis = "…";

}  // namespace

RecordEncoder::RecordEncoder(std::string_view run, std::string_view agent) {
  append_json_string(run_, run);
  speak_for(agent);
}

void RecordEncoder::speak_for(std::string_view agent) {
  if (agent == agent_name_ && !agent_.empty()) return;
  agent_name_ = agent;
  agent_.clear();
  append_json_string(agent_, agent.substr(0, max_text_size));
}

void RecordEncoder::encode(const RequestRecord& record, std::string& out) {
  auto json = begin(record.protocol.empty() ? events::request : events::connect);
  json.raw("decision", record.allowed ? R"("allow")" : R"("deny")");
  if (record.observed) json.boolean("observed", true);
  add_text_if_any(json, "rule", record.rule);
  add_text_if_any(json, "preset", record.preset);
  add_text_if_any(json, "reason", record.reason);
  add_text_if_any(json, "detail", record.detail);
  add_text_if_any(json, "approval", record.approval);
  add_text_if_any(json, "protocol", record.protocol);
  add_text_if_any(json, "method", record.method);
  if (!record.other_methods.empty()) add_list(json, "other_methods", record.other_methods);
  add_text_if_any(json, "scheme", record.scheme);
  add_text_if_any(json, "host", record.host);
  json.number("port", record.port);
  add_text_if_any(json, "path", record.path);
  add_text_if_any(json, "query", record.query);
  if (!record.acts.empty()) add_list(json, "acts", record.acts);
  add_text_if_any(json, "client", record.client);
  add_text_if_any(json, "address", record.address);
  if (!record.credentials.empty()) add_list(json, "credentials", record.credentials);
  if (!record.findings.empty()) add_list(json, "findings", record.findings);
  add_details(json, record.finding_details);
  if (!record.allowed) json.number("status", record.status);
  finish(json, out);
}

void RecordEncoder::encode(const OutcomeRecord& record, std::string& out) {
  auto json = begin(events::outcome);
  json.number("request", record.request).text("outcome", name_of(record.outcome));
  json.number("status", record.status);
  json.number("bytes_out", record.bytes_out).number("bytes_in", record.bytes_in);
  json.number("duration_ms", record.duration_ms);
  add_text_if_any(json, "reason", record.reason);
  add_text_if_any(json, "error", record.error);
  if (record.observed) json.boolean("observed", true);
  if (!record.acts.empty()) add_list(json, "acts", record.acts);
  if (!record.findings.empty()) add_list(json, "findings", record.findings);
  add_details(json, record.finding_details);
  if (const UsageRecord* usage = record.usage) {
    add_text_if_any(json, "model", usage->model);
    if (usage->tokens_in) json.number("tokens_in", *usage->tokens_in);
    if (usage->tokens_out) json.number("tokens_out", *usage->tokens_out);
    if (usage->tokens_estimated > 0) json.number("tokens_estimated", usage->tokens_estimated);
  }
  add_body(json, "body_out", record.body_out);
  add_body(json, "body_in", record.body_in);
  finish(json, out);
}

void RecordEncoder::encode(const FindingRecord& record, std::string& out) {
  using Texts = std::span<const std::string>;
  auto json = begin(record.event);
  for (const auto& [name, value] : record.fields) {
    if (const auto* text = std::get_if<std::string_view>(&value)) add_text(json, name, *text);
    if (const auto* number = std::get_if<std::int64_t>(&value)) json.number(name, *number);
    if (const auto* truth = std::get_if<bool>(&value)) json.boolean(name, *truth);
    if (const auto* texts = std::get_if<Texts>(&value)) add_list(json, name, *texts);
  }
  if (!record.findings.empty()) add_list(json, "findings", record.findings);
  add_details(json, record.finding_details);
  finish(json, out);
}

JsonWriter RecordEncoder::begin(std::string_view event) {
  truncated_.clear();
  auto json = lines_.begin(event);
  json.raw("run", run_).raw("agent", agent_);
  return json;
}

void RecordEncoder::finish(JsonWriter& json, std::string& out) {
  if (!truncated_.empty()) json.texts("truncated", truncated_);
  lines_.finish(out);
}

void RecordEncoder::add_text(JsonWriter& json, std::string_view name, std::string_view text) {
  json.text(name, cleaned(name, text));
}

void RecordEncoder::add_text_if_any(JsonWriter& json, std::string_view name,
                                    std::string_view text) {
  if (!text.empty()) add_text(json, name, text);
}

void RecordEncoder::add_list(JsonWriter& json, std::string_view name,
                             std::span<const std::string> texts) {
  list_ = '[';
  for (const auto& text : texts) {
    if (list_.size() > 1) list_ += ',';
    if (list_.size() > max_list_size) {
      append_json_string(list_, ellipsis);
      note_truncated(name);
      break;
    }
    append_json_string(list_, cleaned(name, text));
  }
  json.raw(name, list_ += ']');
}

void RecordEncoder::add_details(JsonWriter& json, std::span<const FindingDetail> details) {
  constexpr std::string_view name = "finding_details";
  constexpr std::size_t longest = 128;
  if (details.empty()) return;
  list_.clear();
  for (const FindingDetail& detail : details) {
    list_ += list_.empty() ? '[' : ',';
    JsonWriter object(list_);
    object.text("name", detail.name).text("kind", cleaned(name, detail.kind, longest));
    object.text("place", cleaned(name, detail.place, longest));
    object.text("fingerprint", detail.fingerprint).text("action", detail.action).close();
  }
  json.raw(name, list_ += ']');
}

void RecordEncoder::add_body(JsonWriter& json, std::string_view name, const BodyRecord* body) {
  if (body == nullptr) return;
  if (!body->sha256.empty()) json.text(fmt::format("{}_sha256", name), body->sha256);
  if (!body->text.empty()) json.text(name, cleaned(name, body->text, max_body_size));
}

// Concealing comes first: a value that the limit cut in two would no longer be recognised.
std::string_view RecordEncoder::cleaned(std::string_view name, std::string_view text,
                                        std::size_t most) {
  text = concealer_.conceal(text, concealed_);
  if (text.size() <= most) return text;
  note_truncated(name);
  return shortened_ = clipped(text, most);
}

void RecordEncoder::note_truncated(std::string_view name) {
  if (truncated_.empty() || truncated_.back() != name) truncated_.emplace_back(name);
}

}  // namespace egret::audit
