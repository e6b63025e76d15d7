// The input is the manner of cutting, and a model's reply.
#include "proxy/usage/model_message.h"
#include "tests/fuzz/input.h"
#include "tests/fuzz/targets.h"

namespace egret::fuzz {
namespace {

// The running counts after each whole message that has any.
std::string counts_in(const Pieces& pieces) {
  std::string seen;
  policy::Tokens tokens;
  proxy::ModelMessageReader reader([&](const proxy::ModelMessage& message) {
    if (message.is_broken || !message.has_counts()) return;
    const std::uint64_t before = tokens.total();
    message.update(tokens);
    require(tokens.total() >= before, "the total never falls");
    seen += fmt::format("{} {} {};", message.model, tokens.all_input(), tokens.output);
  });
  for (const std::string_view piece : pieces) reader.read(piece);
  reader.end();
  return seen;
}

}  // namespace

bool usage(std::string_view bytes) {
  const std::size_t manner = take_number(bytes);
  const std::string counts = counts_in({bytes});
  require_same(counts, counts_in(cut(bytes, manner)), "cutting changes nothing");
  return !counts.empty();
}

}  // namespace egret::fuzz
