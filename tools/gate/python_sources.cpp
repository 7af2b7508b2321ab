// Which files of a Python release an installer may take.

#include <algorithm>

#include "analyzer/ecosystem/names.h"
#include "analyzer/support/text.h"
#include "tools/base/url.h"
#include "tools/base/version.h"
#include "tools/gate/sources.h"

namespace pkgward {
namespace {

bool shares_hash(const std::vector<Hash>& a, const std::vector<Hash>& b) {
  return std::ranges::find_first_of(a, b) != a.end();
}

bool shares_algorithm(const std::vector<Hash>& a, const std::vector<Hash>& b) {
  return std::ranges::find_first_of(a, b, {}, &Hash::algorithm, &Hash::algorithm) != a.end();
}

// pip takes a folder of archives, one archive, or a page of links, which may lie in such a folder.
std::vector<Release> releases_on_disk(const std::filesystem::path& place, const std::string& name) {
  std::error_code missing;
  std::vector<std::filesystem::path> files(std::filesystem::directory_iterator(place, missing), {});
  if (is_regular_file(place, missing)) files = {place};
  std::ranges::sort(files);
  std::vector<Release> releases;
  for (const std::filesystem::path& file : files) {
    if (const std::string version = version_in_filename(file.filename().string(), name); !version.empty()) {
      releases.push_back({version, file.filename(), absolute(file), {{"sha256", sha256_of_file(file)}}});
    } else if (lowercase(file.extension().string()).starts_with(".htm")) {
      for (Release& linked :
           releases_in_index({"file://" + absolute(file).string(), "text/html", read_text_file(file)}, name)) {
        if (const Url url(linked.url); !url.is_http()) linked.url = percent_decoded(url.path);
        releases.push_back(std::move(linked));
      }
    }
  }
  return releases;
}

// The files that match one of a requirement's hashes. One with no comparable hash is kept as `unconfirmed`.
std::vector<Candidate> admitted_by(const std::vector<Hash>& hashes, const std::vector<Release>& releases) {
  std::vector<Candidate> admitted;
  for (const Release& release : releases) {
    Candidate candidate{release};
    if (hashes.empty()) {
      candidate.hashes = strongest(release.hashes);
    } else if (shares_hash(release.hashes, hashes)) {
      candidate.hashes = {*std::ranges::find_first_of(release.hashes, hashes)};
    } else if (!shares_algorithm(release.hashes, hashes)) {
      candidate.hashes = hashes;
      candidate.unconfirmed = true;
    } else {
      continue;
    }
    admitted.push_back(std::move(candidate));
  }
  return admitted;
}

// Keeps the files that the target platforms can install. If there are none, keeps the wheels for the same Python
// versions on any system, and failing that, all files.
void drop_foreign_wheels(std::vector<Candidate>& files, const std::vector<PythonPlatform>& platforms) {
  for (const bool any_system : {false, true}) {
    const auto is_foreign = [&](const Candidate& file) {
      const bool is_widened = any_system && is_wheel_name(file.filename);
      const std::string name =
          is_widened ? file.filename.substr(0, file.filename.rfind('-')) + "-any.whl" : file.filename;
      return std::ranges::none_of(platforms,
                                  [&](const PythonPlatform& platform) { return platform.can_install(name); });
    };
    if (std::ranges::all_of(files, is_foreign)) continue;
    std::erase_if(files, is_foreign);
    return;
  }
}

}  // namespace

const PythonTargets& Sources::python_targets() {
  const std::lock_guard lock(mutex_);
  if (!targets_) targets_.emplace(lock_, options_);
  return *targets_;
}

bool Sources::option_covers(const std::string& option, const std::string& name) const {
  std::string names = config_.pip_option(option);
  for (const std::string& given : lock_.pip_options) {
    if (given.starts_with("--" + option + "=")) names += " " + given.substr(given.find('=') + 1);
  }
  std::ranges::replace_if(
      names, [](char c) { return c == ',' || c == '\n'; }, ' ');
  return std::ranges::any_of(split(names, ' '),
                             [&](std::string_view word) { return word == ":all:" || canonical_name(word) == name; });
}

// As pip chooses: a pre-release only if it is asked for or nothing else fits, and a yanked file only for a pin.
std::string Sources::choose_version(const std::vector<Release>& releases, const LockedPackage& package,
                                    const PythonPlatform& target) const {
  const auto is_set = [&](const std::string& flag) {
    return std::ranges::count(lock_.pip_options, "--" + flag) != 0 || is_switched_on(config_.pip_option(flag));
  };
  const auto names_prerelease = [](std::string_view clause) {
    return !clause.starts_with('!') &&
           is_python_prerelease(clause.substr(std::min(clause.find_first_not_of("<>=~ "), clause.size())));
  };
  const bool takes_early = is_set("pre") || option_covers("all-releases", package.name) ||
                           std::ranges::any_of(split(package.specifier, ','), names_prerelease);
  const bool prefers_wheels = is_set("prefer-binary") || option_covers("only-binary", package.name);
  const auto rank = [&](const Release& file) {
    return std::tuple(!file.yanked, takes_early || !is_python_prerelease(file.version),
                      prefers_wheels && is_wheel_name(file.filename));
  };
  const Release* best = nullptr;
  for (const Release& file : releases) {
    if ((file.yanked && !contains(package.specifier, "==")) || !target.can_install(file.filename) ||
        !python_version_matches(file.version, package.specifier) || !target.meets(file.requires_python)) {
      continue;
    }
    if (best == nullptr ||
        (rank(file) != rank(*best) ? rank(file) > rank(*best)
                                   : std::is_gt(compare_versions(Ecosystem::kPypi, file.version, best->version)))) {
      best = &file;
    }
  }
  if (best == nullptr) throw NotListed("the index has no file for {}", package.label());
  return best->version;
}

std::string Sources::resolve_python(const LockedPackage& package, const PythonPlatform& target,
                                    const std::function<std::string()>& preferred) {
  const std::string question =
      fmt::format("choice {} {} {} {} {} {} {}", package.label(), package.registry, lock_.index,
                  config_.configured_pypi_index(), target.version, target.system, target.machine);
  const auto ask = [&]() -> std::vector<Release> {
    const std::vector<Release> releases = search_indexes(package);
    const std::string version = preferred();
    const auto is_it = [&](const Release& file) {
      return std::is_eq(compare_versions(Ecosystem::kPypi, file.version, version));
    };
    const bool fits = std::ranges::any_of(releases, is_it) && python_version_matches(version, package.specifier);
    return {{.version = fits ? version : choose_version(releases, package, target)}};
  };
  return remembered(question, false, ask).at(0).version;
}

// pip may choose a file from any of the pages, so their files are merged.
std::vector<Release> Sources::search_pages(const std::vector<std::string>& pages, const std::string& name) {
  std::vector<Release> releases;
  std::string absent = "no index is left to ask";
  std::string refusal;
  for (const std::string& page : pages) {
    const std::string place = place_of(expanded(page));
    try {
      std::ranges::move(
          Url(place).is_http() ? fetch_python_releases(http_, place, name) : releases_on_disk(place, name),
          std::back_inserter(releases));
      absent = redacted(page) + " lists no file of it";
    } catch (const HttpError& error) {
      // An index on an object store answers 403 for a project that it lacks.
      if (!is_not_found(error) && error.status() != 403) throw;
      (error.status() == 403 && &page == pages.data() ? refusal : absent) = error.what();
    }
  }
  if (releases.empty() && !refusal.empty()) throw Error("{}", refusal);
  if (releases.empty()) throw NotListed("{}", absent);
  return releases;
}

std::vector<Release> Sources::search_indexes(const LockedPackage& package) {
  const std::string key = fmt::format("{} {} {}", package.name, package.registry, package.unlocked);
  if (const std::lock_guard lock(pages_mutex_); pages_.contains(key)) return pages_.at(key);
  const auto keep = [&](std::vector<Release> releases) {
    const std::lock_guard lock(pages_mutex_);
    if (package.unlocked) pages_[key] = releases;
    return releases;
  };
  const auto page_in = [&](const std::string& index) { return with_final_slash(index) + package.name + "/"; };
  // uv and Poetry take a package from the first of their indexes that has it.
  if (package.unlocked && package.registry.empty() && lock_.format != "requirements" &&
      options_.registries.pypi_index.empty()) {
    std::vector<std::string> own = config_.project_indexes();
    std::ranges::copy(locked_indexes_, std::back_inserter(own));
    for (const std::string& index : own) {
      try {
        return keep(search_pages({page_in(index)}, package.name));
      } catch (const NotListed&) {
        if (&index == &own.back() && lock_.format == "uv") throw;
      }
    }
  }
  std::vector<std::string> indexes = {package.registry.empty() ? lock_.index : package.registry};
  std::vector<std::string> links = lock_.find_links;
  if (lock_.no_index) {
    indexes.clear();
  } else {
    if (indexes[0].empty()) {
      indexes = config_.pypi_indexes();
      std::ranges::copy(config_.pypi_find_links(), std::back_inserter(links));
    }
    std::ranges::copy(lock_.extra_indexes, std::back_inserter(indexes));
  }
  std::vector<std::string> pages;
  std::ranges::transform(indexes, std::back_inserter(pages), page_in);
  std::ranges::move(links, std::back_inserter(pages));
  return keep(search_pages(pages, package.name));
}

void Sources::mark_spare_sdists(const LockedPackage& package, std::vector<Candidate>& files) {
  if (option_covers("no-binary", package.name)) return;
  for (Candidate& sdist : files) {
    sdist.is_spare = !is_wheel_name(sdist.filename) &&
                     std::ranges::all_of(python_targets().likely, [&](const PythonPlatform& target) {
                       return std::ranges::any_of(files, [&](const Candidate& wheel) {
                         return wheel.version == sdist.version && !wheel.yanked && !wheel.unconfirmed &&
                                target.surely_installs(wheel.filename) && target.meets(wheel.requires_python);
                       });
                     });
  }
}

std::vector<Release> Sources::python_releases(const LockedPackage& package) {
  std::vector<Hash> hashes = package.hashes;
  for (const LockedFile& file : package.files) std::ranges::copy(file.hashes, std::back_inserter(hashes));
  std::string question =
      fmt::format("files {} {} {} {} {} {} {}", package.label(), package.registry, lock_.index, lock_.no_index,
                  join(lock_.extra_indexes, " "), join(lock_.find_links, " "), config_.configured_pypi_index());
  for (const Hash& hash : hashes) question += " " + hash.hex;
  const auto ask = [&] {
    std::vector<Release> releases = search_indexes(package);
    const std::string version =
        package.version.empty() ? choose_version(releases, package, python_targets().likely[0]) : package.version;
    std::erase_if(releases, [&](const Release& file) { return !python_version_matches(file.version, "==" + version); });
    if (releases.empty()) throw NotListed("the index has no file for {}", package.label());
    return releases;
  };
  // A release can gain files at any time, so its list is final only once it has a file for each locked hash.
  if (!hashes.empty() && !package.version.empty()) {
    bool fresh = false;
    std::vector<Release> known = remembered(question, true, [&] {
      fresh = true;
      return ask();
    });
    const auto is_listed = [&](const Hash& hash) {
      return std::ranges::any_of(known, [&](const Release& file) { return shares_hash(file.hashes, {hash}); });
    };
    if (fresh || std::ranges::all_of(hashes, is_listed)) return known;
  }
  return remembered(question, false, ask);
}

std::vector<Candidate> Sources::python_candidates(const LockedPackage& package) {
  std::vector<Candidate> found;
  if (package.files.empty()) {
    found = admitted_by(package.hashes, python_releases(package));
    if (found.empty())
      throw Error("hash mismatch: no file that the index has for {} has a locked hash", package.label());
  }
  for (const LockedFile& file : package.files) {
    found.push_back({{package.version, file.name, file.url.empty() ? "" : place_of(file.url),
                      file.hashes.empty() ? package.hashes : file.hashes}});
  }

  if (!options_.all_files && found.size() > 1) drop_foreign_wheels(found, python_targets().possible);

  const bool lacks_url = std::ranges::count(found, "", &Candidate::url) != 0;
  if (!package.files.empty() && (lacks_url || need_times_)) {
    const std::vector<Release> listed = python_releases(package);
    for (Candidate& candidate : found) {
      auto release =
          std::ranges::find_if(listed, [&](const Release& file) { return shares_hash(file.hashes, candidate.hashes); });
      if (release != listed.end())
        std::tie(candidate.published, candidate.index) = std::tie(release->published, release->index);
      if (!candidate.url.empty()) continue;
      if (release == listed.end()) release = std::ranges::find(listed, candidate.filename, &Release::filename);
      if (release == listed.end()) throw Error("the index does not have {}", candidate.filename);
      candidate.url = release->url;
      candidate.published = release->published;
      if (candidate.hashes.empty()) candidate.hashes = strongest(release->hashes);
    }
  }

  // Several indexes may offer the same bytes.
  std::vector<Candidate> distinct;
  for (Candidate& candidate : found) {
    const auto is_same = [&](const Candidate& other) {
      return !other.unconfirmed && shares_hash(other.hashes, candidate.hashes) && other.filename == candidate.filename;
    };
    if (std::ranges::none_of(distinct, is_same)) distinct.push_back(std::move(candidate));
  }
  if (distinct.size() > 1) mark_spare_sdists(package, distinct);
  return distinct;
}

}  // namespace pkgward
