#include "proxy/usage/model_call.h"

#include <algorithm>

#include "base/text.h"
#include "policy/deep/model.h"
#include "policy/path_readings.h"

namespace egret::proxy {
namespace {

constexpr std::uint64_t usual_most_output = 4096;

std::optional<ModelCall> model_call_in(std::string_view reading) {
  std::string path = to_lower(reading);
  while (path.ends_with('/')) path.pop_back();
  if (!policy::model_answers_at(path)) return std::nullopt;

  // Google names the model in the path, as in `/v1/models/NAME:streamGenerateContent`.
  ModelCall call;
  const std::size_t colon = path.rfind(':');
  if (const std::size_t slash = path.rfind('/'); colon != std::string::npos && colon > slash) {
    if (path.substr(0, slash).ends_with("odels"))
      call.model = path.substr(slash + 1, colon - slash - 1);
    if (call.model == "count-tokens") return std::nullopt;
    call.streams = path.substr(colon).starts_with(":stream");
    call.is_certain = true;
  }
  return call;
}

}  // namespace

std::optional<ModelCall> ModelCall::at(std::string_view path) {
  if (policy::is_plain_path(path)) return model_call_in(path);
  const auto readings = policy::readings_of(path, policy::Effect::restrict);
  if (!readings) return ModelCall();
  for (const std::string& reading : *readings) {
    if (auto call = model_call_in(reading)) return call;
  }
  return std::nullopt;
}

void ModelCall::learn_from(const ModelMessage& request) {
  if (model.empty()) model = request.model;
  size += request.size;
  streams = streams || request.streams;
  in_background = in_background || request.in_background;
  most_output = request.most_output;
  is_certain = is_certain || !model.empty() || request.is_broken;
}

std::uint64_t ModelCall::likely_input() const { return std::max(likely_tokens_in(size), 1UL); }

// A stream stops when its client does. Any other reply may be written to its end, and billed.
std::uint64_t ModelCall::likely_unseen_output() const {
  return streams && !in_background ? 1 : most_output.value_or(usual_most_output);
}

}  // namespace egret::proxy
