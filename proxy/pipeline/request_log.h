#pragma once

#include <optional>
#include <string>

#include "proxy/pipeline/journal.h"
#include "proxy/pipeline/relay.h"
#include "proxy/pipeline/request.h"

namespace egret::proxy {

// One request's records. However the request ends, a cancellation included, it has them: a denial,
// or an intent and an outcome.
class RequestLog {
 public:
  // `request` must stay where it is until deny() or intend() has been called.
  RequestLog(Journal& journal, const Entry& entry, const Request& request, const Upload& upload)
      : journal_(journal), entry_(entry), request_(request), upload_(upload) {}
  RequestLog(const RequestLog&) = delete;
  RequestLog& operator=(const RequestLog&) = delete;
  ~RequestLog();  // NOLINT(bugprone-exception-escape): as at its definition.

  audit::Sequence deny(const Denial& denial);
  audit::Sequence intend(std::string_view address);

  bool has_intent() const { return intent_.has_value(); }

  // From now on, each new finding also gets a record of its own. `cleared` must outlive them all.
  void follow(const Request& cleared);

  // For a request that was let through, and is stopped part-way.
  void refuse_rest(const Request& cleared, const Denial& denial);

  Findings& later_findings() { return later_findings_; }
  Delivery& delivery() { return delivery_; }

  // Says how it ended, if not completely. Without this, an incomplete response was cancelled.
  void end(audit::Outcome outcome, std::string error);

 private:
  audit::RequestRecord describe() const;
  void report_findings();
  void report_later_findings();

  Journal& journal_;
  const Entry& entry_;
  const Request& request_;
  const Upload& upload_;
  const net::Time began_ = net::Clock::now();

  bool denied_ = false;
  bool hides_host_ = false;
  std::optional<audit::Sequence> intent_;
  Delivery delivery_;
  Findings later_findings_;  // Those that come too late for the intent.
  audit::Outcome outcome_ = audit::Outcome::cancelled;
  std::string_view reason_;
  std::string error_;
  std::string summary_;       // Only if findings are news,
  std::size_t reported_ = 0;  // and then how many of the later ones have been.
};

}  // namespace egret::proxy
