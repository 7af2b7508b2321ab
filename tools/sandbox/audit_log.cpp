#include "tools/sandbox/audit_log.h"

#include <fcntl.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "analyzer/support/error.h"
#include "tools/base/folders.h"
#include "tools/base/timestamp.h"
#include "tools/sandbox/posix.h"

namespace pkgward {
namespace {

constexpr int kAuditSchema = 1;

}  // namespace

std::filesystem::path user_folder(const char* variable, const char* in_home) {
  std::filesystem::path folder = xdg_folder(variable, in_home);
  if (!folder.is_absolute()) throw Error("neither {} nor HOME names a folder", variable);
  return folder;
}

AuditLog::AuditLog(std::filesystem::path file, std::filesystem::path project)
    : file_(file.empty() ? user_folder("XDG_STATE_HOME", ".local/state") / "audit.jsonl" : std::move(file)),
      project_(std::move(project)) {
  std::error_code reported_by_open;
  std::filesystem::create_directories(file_.parent_path(), reported_by_open);
  descriptor_ = Descriptor(checked(open(file_.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600),
                                   "open the audit log " + file_.string()));
}

Outcome AuditLog::run(const AuditSubject& subject, const Profile& profile, const std::vector<std::string>& command,
                      const OutputSink& sink) {
  // Names only: the values may be secret.
  std::vector<std::string> variables;
  variables.reserve(profile.environment.size());
  for (const auto& variable : profile.environment) variables.push_back(variable.first);
  append("start", subject,
         {{"command", command},
          {"folder", profile.folder.string()},
          {"env", variables},
          {"boundary", name_of(profile.boundary)}});
  Outcome outcome;
  try {
    outcome = run_confined(profile, command, sink);
  } catch (const Error& error) {
    refusal(subject, error.what());
    throw;
  }
  for (const Contact& contact : outcome.contacts) {
    nlohmann::ordered_json details = {{"host", contact.endpoint.text()}};
    if (contact.refused()) details["reason"] = contact.reason();
    append(contact.refused() ? "refusal" : "connection", subject, details);
  }
  append("end", subject,
         {{"status", outcome.status},
          {"stopped_by", outcome.stopped_by},
          {"milliseconds", std::lround(outcome.seconds * 1000)}});
  return outcome;
}

void AuditLog::refusal(const AuditSubject& subject, const std::string& reason) {
  append("refusal", subject, {{"reason", reason}});
}

void AuditLog::append(const char* event, const AuditSubject& subject, const nlohmann::ordered_json& details) {
  nlohmann::ordered_json record = {
      {"schema", kAuditSchema},       {"time", utc_timestamp()},    {"event", event},          {"pid", getpid()},
      {"project", project_.string()}, {"package", subject.package}, {"sha256", subject.sha256}};
  record.update(details);
  const std::string line = record.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace) + "\n";
  // One write a line keeps the lines of concurrent runs apart.
  const size_t written = checked(write(descriptor_.get(), line.data(), line.size()), "write to " + file_.string());
  if (written != line.size()) throw Error("cannot write to {}: the disk is full", file_.string());
}

}  // namespace pkgward
