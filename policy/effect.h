#pragma once

namespace egret::policy {

// What a rule is for. A rule that grants (`allow`, a credential's `hosts`) is read narrowly, and
// one that restricts (`deny`, `ask`) broadly.
enum class Effect { grant, restrict };

}  // namespace egret::policy
