#include "vault/phantom.h"

#include <algorithm>
#include <string>
#include <vector>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/text.h"
#include "vault/shape.h"

namespace egret::vault {
namespace {

constexpr std::string_view key_file_label = "egret phantom key ";
constexpr std::string_view key_file_version = "1\n";
constexpr std::size_t phantom_key_size = 32;
constexpr std::size_t max_key_file_size = 4096;
constexpr unsigned max_draws = 256;

// What stands beside a phantom in an auth header, and must never be taken for it.
constexpr std::string_view scheme_words =
    "Bearer bearer Basic basic Token token x-access-token oauth2";

// An endless run of pseudo-random characters: HMAC-SHA-256 of a label and a counter.
class CharacterStream {
 public:
  CharacterStream(const Secret& key, std::string label) : key_(&key), label_(std::move(label)) {}

  char next(std::string_view alphabet) {
    // The bytes past the last whole multiple of the alphabet would favour its first characters.
    const std::size_t limit = 256 - 256 % alphabet.size();
    for (;;) {
      const std::size_t byte = next_byte();
      if (byte < limit) return alphabet[byte % alphabet.size()];
    }
  }

 private:
  unsigned char next_byte() {
    const std::size_t size = block_.bytes.size();
    if (used_ % size == 0) block_ = hmac_sha256(*key_, fmt::format("{}{}", label_, used_ / size));
    return static_cast<unsigned char>(block_.bytes[used_++ % size]);
  }

  const Secret* key_;
  std::string label_;
  Digest block_;
  std::size_t used_ = 0;
};

std::string draw_phantom(const Shape& shape, CharacterStream& stream) {
  std::string phantom;
  for (const Field& field : shape) {
    phantom += field.prefix;
    for (std::size_t i = 0; i < field.size; ++i) phantom += stream.next(field.alphabet);
  }
  return phantom;
}

// A phantom that is yet to be drawn.
struct PhantomSlot {
  std::string name;
  std::string_view value;
  Shape shape;
  std::string* phantom = nullptr;
};

Shape minted_shape(Type type, Role role) {
  const std::string_view prefix = role != Role::main                  ? ""
                                  : type == Type::github_app          ? "ghs_"
                                  : type == Type::gcp_service_account ? "ya29."
                                                                      : "";
  return {{prefix, "0123456789abcdef", 36}};
}

void add_phantom_slots(Credential& credential, std::vector<PhantomSlot>& slots) {
  const CredentialSpec& spec = credential.spec;
  const auto add = [&](Role role, std::string& phantom) {
    const std::string_view value = credential.value_of(role);
    phantom.clear();
    slots.push_back(
        {role == Role::main ? spec.name : fmt::format("{}/{}", spec.name, static_cast<int>(role)),
         spec.is_minted() ? "" : value,
         spec.is_minted() ? minted_shape(spec.type, role) : shape_of(value), &phantom});
  };
  add(Role::main, credential.phantom);
  for (const auto& [name, role] : spec.variables) {
    if (spec.is_minted() && role != Role::main) credential.parts.try_emplace(role);
  }
  for (auto& [role, part] : credential.parts) {
    if (role != Role::private_key) add(role, part.phantom);
  }
}

bool is_ambiguous(std::string_view phantom, std::span<const PhantomSlot> slots) {
  return contains(scheme_words, phantom) ||
         std::ranges::any_of(slots, [phantom](const PhantomSlot& other) {
           return other.value == phantom || contains(*other.phantom, phantom);
         });
}

Status create_phantom_key(const Path& file) {
  Secret contents(key_file_label);
  contents.append(key_file_version);
  contents.append(std::string(phantom_key_size, '\0'));
  fill_random(contents.writable().last(phantom_key_size));
  EGRET_TRY(make_private_folder(file.parent_path()));
  EGRET_TRY(create_file_once(file, contents.reveal()));
  return {};
}

}  // namespace

Result<Secret> load_phantom_key(const Path& state_folder) {
  const Path file = state_folder / "phantom.key";
  auto contents = read_secret_file(file, max_key_file_size);
  if (!contents && contents.error().code == ENOENT) {
    EGRET_TRY(create_phantom_key(file));
    contents = read_secret_file(file, max_key_file_size);
  }
  if (!contents) return contents.error();

  auto text = contents->reveal();
  if (text.starts_with(key_file_label)) {
    text.remove_prefix(key_file_label.size());
    if (text.starts_with(key_file_version) &&
        text.size() == key_file_version.size() + phantom_key_size) {
      return Secret::locked(text.substr(key_file_version.size()));
    }
    if (parse_number<unsigned>(text.substr(0, text.find('\n'))).value_or(0) > 1) {
      return error("{} was written by a newer version of egret; upgrade egret",
                   printable(file.native()));
    }
  }
  return error("{} is damaged; restore it from a backup, or delete it to get new phantoms",
               printable(file.native()));
}

Status assign_phantoms(std::span<Credential> credentials, const Secret& key,
                       std::string_view agent) {
  std::vector<PhantomSlot> slots;
  for (Credential& credential : credentials) add_phantom_slots(credential, slots);
  // Longest first: only a short phantom is ever drawn again, and it never disturbs a longer one.
  std::ranges::sort(slots, [](const PhantomSlot& left, const PhantomSlot& right) {
    if (left.value.size() != right.value.size()) return left.value.size() > right.value.size();
    return left.name < right.name;
  });

  for (const PhantomSlot& slot : slots) {
    const std::string& name = slot.name;
    CharacterStream stream(
        key, fmt::format("egret phantom 1,{}:{},{}:{},", agent.size(), agent, name.size(), name));
    for (unsigned draw = 0; draw < max_draws && slot.phantom->empty(); ++draw) {
      std::string phantom = draw_phantom(slot.shape, stream);
      if (!is_ambiguous(phantom, slots)) *slot.phantom = std::move(phantom);
    }
    if (slot.phantom->empty()) {
      return error(
          "credential {} is too short to have a phantom of its own; use a longer value, or set "
          "it in sandbox.env if it is no secret",
          name);
    }
  }
  return {};
}

std::string fit_phantom(std::string_view phantom, std::string_view value) {
  const std::string_view prefix = shape_of(value).front().prefix;
  if (phantom.size() == value.size() && phantom.starts_with(prefix)) return std::string(phantom);
  const std::string_view core =
      phantom.substr(phantom.size() - std::min({phantom.size(), value.size(), phantom_core_size}));
  std::string word(prefix);
  while (word.size() < value.size()) word += sha256(fmt::format("{},{}", core, word.size())).hex();
  word.resize(value.size() - core.size());
  return word.append(core);
}

std::string phantom_jwt(std::string_view phantom, std::string_view claims) {
  return fmt::format("{}.{}.{}", to_base64url(R"({"alg":"RS256","typ":"JWT"})"),
                     to_base64url(claims), phantom.substr(phantom.size() - phantom_core_size));
}

}  // namespace egret::vault
