#include "tools/mirror/resolution.h"

#include <nlohmann/json.hpp>

#include "analyzer/report/escape.h"
#include "tools/base/version.h"
#include "tools/mirror/problem.h"

namespace pkgward {
namespace {

// After this many refused releases in a row the install fails, rather than silently getting a very old one.
constexpr size_t kMostStepsBack = 10;
constexpr size_t kMostHiddenLogged = 20;

}  // namespace

Resolution::Resolution(IncomingCall& call, std::vector<Sighting> releases, bool is_stale)
    : call_(call), is_stale_(is_stale) {
  if (releases.empty()) return;
  Admission& admission = call.admission;
  const std::shared_ptr<const Judge> judge = admission.judge();
  std::map<std::string, Sighting> known;
  for (Sighting& sighting : admission.ledger.of_package(*releases[0].ecosystem, releases[0].name)) {
    known[sighting.place] = std::move(sighting);
  }
  for (Sighting& release : releases) {
    const auto found = known.find(release.place);
    const bool is_known = found != known.end() && found->second.claim == release.claim;
    // The upstream has replaced the archive or its manifest, so the recorded sighting is obsolete.
    if (found != known.end() && !is_known && !is_stale) admission.ledger.forget(release.place);
    Offer& offer = offers_.emplace_back(Offer{is_known ? found->second : std::move(release)});
    if (admission.options.audit_only) continue;
    if (is_known) offer.ruling = judge->rule(admission.store, offer.sighting);
    if (!offer.ruling && !offer.sighting.error.empty() && offer.sighting.key.engine == judge->engine()) {
      offer.ruling = admission.rule_on_error(*judge, offer.sighting);
    }
    offer.is_scanned = offer.ruling != nullptr;
    if (!offer.ruling) offer.ruling = judge->objection_to(offer.sighting);
  }
}

bool Resolution::judges_ahead() const {
  const MirrorOptions& options = call_.admission.options;
  return !is_stale_ && !options.audit_only && !options.no_judging_ahead && options.wait_seconds > 0;
}

Resolution::Outlook Resolution::outlook_of(const std::vector<size_t>& line) const {
  Outlook outlook;
  for (const size_t position : line) {
    const Offer& offer = offers_[position];
    if (!offer.ruling) outlook.unjudged = position;
    if (!offer.is_refused()) break;
    if (offer.is_scanned) outlook.refused.push_back(position);
  }
  return outlook;
}

bool Resolution::has_unjudged_choice() const {
  return judges_ahead() && std::ranges::any_of(lines_, [&](const std::vector<size_t>& line) {
           const Outlook outlook = outlook_of(line);
           return outlook.unjudged && outlook.refused.size() < kMostStepsBack;
         });
}

void Resolution::judge_ahead() {
  using std::chrono::steady_clock;
  if (!judges_ahead()) return;
  const auto deadline = steady_clock::now() + std::chrono::seconds(call_.admission.options.wait_seconds);
  for (const std::vector<size_t>& line : lines_) {
    for (Outlook outlook = outlook_of(line); outlook.unjudged && outlook.refused.size() < kMostStepsBack;
         outlook = outlook_of(line)) {
      Offer& offer = offers_[*outlook.unjudged];
      Sighting wanted = offer.sighting;
      wanted.asked = outlook.refused.empty();
      try {
        Admission::Answer answer = call_.admission.pull(
            wanted, std::chrono::duration_cast<std::chrono::milliseconds>(deadline - steady_clock::now()));
        offer = {std::move(answer.sighting), std::move(answer.ruling), true};
      } catch (const Error&) {
        break;  // it stays on offer, and its download meets the same fault or waits for the same scan
      }
    }
  }
}

std::vector<std::string> Resolution::hide() {
  std::vector<bool> is_hidden(size());
  std::vector<size_t> firsts;
  for (size_t i = 0; i < size(); ++i) is_hidden[i] = offers_[i].is_refused();
  for (const std::vector<size_t>& line : lines_) {
    const Outlook outlook = outlook_of(line);
    if (outlook.refused.empty()) continue;
    if (outlook.unjudged && outlook.refused.size() >= kMostStepsBack) is_hidden[outlook.refused[0]] = false;
    if (std::ranges::count(firsts, outlook.refused[0]) == 0) firsts.push_back(outlook.refused[0]);
  }
  std::vector<std::string> reasons(size());
  std::vector<size_t> hidden;
  for (size_t i = 0; i < size(); ++i) {
    if (is_hidden[i]) {
      hidden.push_back(i);
      reasons[i] = for_terminal(refusal_text(call_, release(i), *offers_[i].ruling));
    } else if (is_stale_ && !call_.admission.shelf.has(release(i).key.sha256)) {
      reasons[i] = fmt::format("the upstream is down, and {} is not cached", release(i).filename);
    }
  }
  // If every release were hidden, a client would report that the package does not exist. So hide none, and let the
  // download fail with the reason.
  if (std::ranges::count(reasons, "") == 0) return std::vector<std::string>(size());

  for (const size_t first : firsts) {
    if (is_hidden[first]) call_.admission.note_request(release(first), *offers_[first].ruling, call_.requester());
  }
  std::ranges::stable_sort(hidden, [&](size_t a, size_t b) {
    return std::is_gt(compare_versions(*release(a).ecosystem, release(a).version, release(b).version));
  });
  hidden.resize(std::min(hidden.size(), kMostHiddenLogged));
  for (const size_t i : hidden) log_ruling(call_, "hidden", release(i), *offers_[i].ruling);
  return reasons;
}

std::string Resolution::refuse_named() {
  const auto& [sighting, ruling, is_scanned] = offers_.at(0);
  if (!offers_[0].is_refused()) return "";
  if (is_scanned) call_.admission.note_request(sighting, *ruling, call_.requester());
  log_ruling(call_, "hidden", sighting, *ruling);
  return refusal_text(call_, sighting, *ruling);
}

}  // namespace pkgward
