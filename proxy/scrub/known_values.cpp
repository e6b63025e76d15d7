#include "proxy/scrub/known_values.h"

#include <algorithm>

#include "vault/phantom.h"

namespace egret::proxy {

bool KnownValues::add(const vault::Credential& credential, vault::Role role,
                      std::string_view value) {
  if (value.empty() || role == vault::Role::private_key) return false;  // That is never sent.
  std::vector<Known>& values = known_[{credential.spec.name, role}];
  const auto is_it = [value](const Known& known) { return known.value.reveal() == value; };
  if (std::ranges::any_of(values, is_it)) return false;
  if (values.size() == kept_for_each_name) values.erase(values.begin());
  const std::string_view own = credential.phantom_of(role);
  values.push_back({Secret::locked(value), vault::fit_phantom(own.empty() ? "0" : own, value)});
  return true;
}

void KnownValues::publish() {
  auto finder = std::make_shared<ValueFinder>();
  for (const auto& entry : known_) {
    for (const Known& known : entry.second)
      finder->add(known.value, known.phantom, entry.first.first);
  }
  finder_ = std::move(finder);
  latest_ = finder_.get();
}

void KnownValues::learn(std::span<const vault::Credential> credentials) {
  const std::scoped_lock lock(mutex_);
  bool changed = false;
  for (const vault::Credential& credential : credentials) {
    for (const vault::Role role : credential.roles()) {
      changed = add(credential, role, credential.value_of(role)) || changed;
    }
  }
  if (changed) publish();
}

bool KnownValues::learn(const vault::Credential& credential, const vault::Grant& grant) {
  const std::scoped_lock lock(mutex_);
  bool changed = false;
  for (const auto& [role, value] : grant.values)
    changed = add(credential, role, value.reveal()) || changed;
  if (changed) publish();
  return changed;
}

// While this view holds a finder, no other can have its address.
const ValueFinder& KnownValues::View::finder() {
  if (values_.latest_ != finder_.get()) {
    const std::scoped_lock lock(values_.mutex_);
    finder_ = values_.finder_;
  }
  return *finder_;
}

}  // namespace egret::proxy
