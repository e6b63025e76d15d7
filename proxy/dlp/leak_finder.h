#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "policy/dlp.h"
#include "proxy/dlp/matcher.h"
#include "proxy/dlp/span.h"
#include "proxy/pipeline/denial.h"
#include "proxy/pipeline/request.h"
#include "proxy/scrub/known_values.h"
#include "proxy/stage/phantom_index.h"

namespace egret::proxy {

// Whether the section's patterns compile and its kinds exist.
Status check_dlp_settings(const policy::Dlp& dlp);

struct Leak {
  std::string_view name;  // The finding's.
  std::string kind;
  std::size_t begin = 0;
  std::size_t end = 0;
  policy::Action action = policy::Action::flag;

  // Whether it is known by its whole value, and so cannot turn out to be something else.
  bool is_certain() const { return name == "credential_leak" || name == "canary"; }
};

// All of one agent's detectors. Safe to share between threads.
class LeakFinder {
 public:
  // Each must outlive it.
  LeakFinder(const policy::Dlp& dlp, const KnownValues& values, const PhantomIndex& phantoms);

  enum class Use {
    request,
    response,
    record,  // For what the log keeps: secrets count though they are off, and there are no
             // exceptions.
  };

  // The detectors that apply to one side of one request. For one thread.
  class Search {
   public:
    Search(const LeakFinder& finder, const Request& request, Use use);
    explicit Search(const LeakFinder& finder);  // For a record.

    bool is_idle();                                // Whether there is nothing to look for.
    bool may_block() const { return may_block_; }  // Whether a pattern can keep text from passing.

    // In order of their starts. They may overlap. See Span for a text that is not `finished`.
    std::vector<Leak> find(std::string_view text, bool finished = true);

    // How much at the end of `text` must wait, in case it is the start of what may not pass.
    std::size_t uncertain_tail(std::string_view text);

    // `text` with `[concealed:KIND]` in the place of each leak.
    std::string concealed(std::string_view text);

    // The same for a body or its start, as it is or as a form. One that is not whole ends in `…`.
    std::string excerpt(std::string_view text, bool is_whole);

    // The same for a host's name, in the case that it was sent in. The result is in lower case.
    std::string concealed_name(std::string_view name);

    audit::FindingDetail describe(const Leak& leak, std::string_view text,
                                  std::string_view place) const;

   private:
    // The project's and the bases' detectors of one sort, with their actions on this request.
    struct Watch {
      using Active = std::pair<const policy::Detector*, policy::Action>;
      Active own;
      std::vector<Active> of_bases;  // Only those that are on.

      bool is_on() const { return own.second != policy::Action::off || !of_bases.empty(); }
      policy::Action action_on(std::string_view kind) const;
    };

    Search(const LeakFinder& finder, const Request* request, Use use);
    void find_patterns(std::string_view text, std::vector<Leak>& leaks) const;

    const LeakFinder* finder_;
    KnownValues::View values_;
    bool outgoing_;
    Watch secrets_;
    Watch pii_;
    std::vector<policy::Action> patterns_;
    bool may_block_ = false;
    bool every_secret_ = false;
  };

  // What a record may say of a name that no request has carried.
  std::string note_name(std::string_view name, Findings& findings) const;

  // Gives the request a `shown` form if its method or URL holds what no record may.
  void note_request_line(Request& request) const;

  // The same for a request that is refused, perhaps before it was inspected. The denial then quotes
  // no finding, and suggests no rule that would let one through.
  void note_refusal(Request& request, Denial& denial) const;

 private:
  const Matcher& custom_matcher() const;

  const policy::Dlp& dlp_;
  const KnownValues& values_;
  const PhantomIndex& phantoms_;
  std::optional<ValueFinder> canaries_;
  mutable std::once_flag compiled_;
  mutable Matcher custom_;
};

// Every reading of every part of the head, so that one search shows a clean head to be that.
std::string head_as_one_text(const Request& request);

// What a host's name may spell: whole or cut into labels, and before it lost its capitals.
std::vector<std::string> readings_of_name(std::string_view name);

// The host in the letter case that the client gave it.
std::string_view host_as_sent(const Request& request);

// For a message, such as `a secret (github_token)`.
std::string describe_leak(const Leak& leak);

}  // namespace egret::proxy
