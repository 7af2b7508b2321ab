#include "tools/eval/samples.h"

#include "analyzer/support/error.h"

namespace pkgward {

std::vector<Sample> list_samples(const std::string& target, bool hostile, const Limits& limits) {
  std::vector<Sample> samples;
  for (ScanJob& job : expand_target(target)) {
    std::vector<LockedMember> members;
    try {
      if (job.error.empty()) members = locked_members(job.path, limits);
    } catch (const std::runtime_error& failure) {
      job.error = failure.what();
    }
    for (const LockedMember& member : members) {
      samples.push_back({hostile, {.input = job.input + "!" + member.path, .path = job.path}, member});
    }
    if (members.empty()) samples.push_back({hostile, std::move(job)});
  }
  return samples;
}

PackageReport scan_sample(Scanner& scanner, const Sample& sample, const std::vector<std::string>& passwords) {
  if (!sample.locked) return scanner.scan(sample.job);
  try {
    const Limits& limits = scanner.analyzer().options().limits;
    const Descriptor memory = unlock_member(sample.job.path, *sample.locked, passwords, limits);
    return scanner.scan({.input = sample.job.input, .path = fmt::format("/proc/self/fd/{}", memory.get())});
  } catch (const Error& failure) {
    return error_report(sample.job.input, failure.what());
  }
}

}  // namespace pkgward
