// libpq, loaded when it is first wanted. With the twenty libraries that it brings, linking it would
// slow every start.
#pragma once

#include <libpq-fe.h>

#include "base/result.h"

namespace egret::fleet {

// clang-format off
#define EGRET_LIBPQ_CALLS(EACH) \
  EACH(PQclear) EACH(PQconnectdbParams) EACH(PQconninfoFree) EACH(PQconninfoParse) \
  EACH(PQconsumeInput) EACH(PQerrorMessage) EACH(PQfinish) EACH(PQflush) EACH(PQfreemem) \
  EACH(PQgetResult) EACH(PQgetlength) EACH(PQgetvalue) EACH(PQisBusy) EACH(PQnotifies) \
  EACH(PQntuples) EACH(PQparameterStatus) EACH(PQresultErrorField) EACH(PQresultStatus) \
  EACH(PQsendQuery) EACH(PQsendQueryParams) EACH(PQserverVersion) EACH(PQsetNoticeProcessor) \
  EACH(PQsetnonblocking) EACH(PQsocket) EACH(PQstatus)
// clang-format on

struct Libpq {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a member's name.
#define EGRET_LIBPQ_MEMBER(call) decltype(&::call) call = nullptr;
  EGRET_LIBPQ_CALLS(EGRET_LIBPQ_MEMBER)
#undef EGRET_LIBPQ_MEMBER
};

// Safe on any thread.
const Result<Libpq>& libpq();

}  // namespace egret::fleet
