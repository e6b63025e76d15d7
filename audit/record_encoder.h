#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "audit/concealer.h"
#include "audit/format.h"
#include "audit/record.h"

namespace egret::audit {

// What a record keeps of one text, and of all the texts in one list. The rest becomes `…`, and the
// record's `truncated` names the field.
inline constexpr std::size_t max_text_size = 4096;
inline constexpr std::size_t max_list_size = 16384;
inline constexpr std::size_t max_body_size = 65536;

// Turns one run's records into the lines of its chain, concealed and bounded. Each encode() appends
// one line to `out`.
class RecordEncoder {
 public:
  RecordEncoder(std::string_view run, std::string_view agent);

  void speak_for(std::string_view agent);

  void encode(const RequestRecord& record, std::string& out);
  void encode(const OutcomeRecord& record, std::string& out);
  void encode(const FindingRecord& record, std::string& out);

  const Link& head() const { return lines_.head(); }
  LineMaker& lines() { return lines_; }
  Concealer& concealer() { return concealer_; }
  const Concealer& concealer() const { return concealer_; }

 private:
  JsonWriter begin(std::string_view event);
  void finish(JsonWriter& json, std::string& out);

  void add_text(JsonWriter& json, std::string_view name, std::string_view text);
  void add_text_if_any(JsonWriter& json, std::string_view name, std::string_view text);
  void add_list(JsonWriter& json, std::string_view name, std::span<const std::string> texts);
  void add_details(JsonWriter& json, std::span<const FindingDetail> details);
  void add_body(JsonWriter& json, std::string_view name, const BodyRecord* body);
  std::string_view cleaned(std::string_view name, std::string_view text,
                           std::size_t most = max_text_size);
  void note_truncated(std::string_view name);

  std::string agent_name_;
  std::string run_;  // These two are JSON.
  std::string agent_;
  LineMaker lines_;
  Concealer concealer_;

  // Kept from record to record, so that encoding one allocates nothing.
  std::string concealed_;
  std::string shortened_;
  std::string list_;
  std::vector<std::string> truncated_;
};

}  // namespace egret::audit
