#include "policy/deep/graphql.h"

namespace egret::policy {

Result<std::vector<Act>> graphql_acts(Contents& /*contents*/) {
  return error("this build has no reader for GraphQL");
}

}  // namespace egret::policy
