// The input is a policy's signature file.
#include "policy/signature_file.h"
#include "tests/fuzz/input.h"
#include "tests/fuzz/targets.h"

namespace egret::fuzz {

bool signatures(std::string_view bytes) {
  const auto file = policy::SignatureFile::parse(bytes, "p.sig");
  if (!file) {
    require(printable(file.error().message) == file.error().message, "an error is one plain line");
    return false;
  }
  require(file->files.at(0).role == "policy", "the policy itself is covered");
  const auto again = policy::SignatureFile::parse(file->text(), "p.sig");
  require(again && *again == *file, "what is written is read back", file->text());
  return true;
}

}  // namespace egret::fuzz
