// Lists a packument's releases in one pass that builds no tree, since a packument may have tens of megabytes.

#include <map>
#include <nlohmann/json.hpp>

#include "tools/base/url.h"
#include "tools/registry/releases.h"

namespace pkgward {
namespace {

class ReleaseLister : public nlohmann::json_sax<nlohmann::json> {
 public:
  struct Fields {
    std::string tarball;
    std::string integrity;
    std::string shasum;
    std::string publisher;
    std::string published;
    bool has_provenance = false;
  };
  std::map<std::string, Fields> versions;

  bool string(std::string& text) override {
    if (path_.size() == 2 && path_[0] == "time") versions[path_[1]].published = text;
    if (path_.size() < 4 || path_[0] != "versions") return true;
    if (path_[2] == "_npmUser" && path_.size() == 4 && path_[3] == "name") versions[path_[1]].publisher = text;
    if (path_[2] != "dist") return true;
    Fields& fields = versions[path_[1]];
    if (path_[3] == "attestations") fields.has_provenance = true;
    if (path_.size() != 4) return true;
    if (path_[3] == "tarball") fields.tarball = text;
    if (path_[3] == "integrity") fields.integrity = text;
    if (path_[3] == "shasum") fields.shasum = text;
    return true;
  }
  bool key(std::string& name) override {
    path_.back() = name;
    return true;
  }
  bool start_object(size_t /*size*/) override { return enter(); }
  bool start_array(size_t /*size*/) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }
  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const std::string& /*text*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool parse_error(size_t /*at*/, const std::string& /*token*/, const nlohmann::json::exception& /*why*/) override {
    return false;
  }

 private:
  static constexpr size_t kDeepest = 100;

  bool enter() {
    path_.emplace_back();
    return path_.size() <= kDeepest;
  }
  bool leave() {
    path_.pop_back();
    return true;
  }

  std::vector<std::string> path_;
};

}  // namespace

std::vector<Release> releases_in_packument(const HttpResponse& packument) {
  ReleaseLister lister;
  if (!nlohmann::json::sax_parse(packument.body, &lister))
    throw Error("{} did not answer with a packument", redacted(packument.url));
  std::vector<Release> releases;
  for (const auto& [version, fields] : lister.versions) {
    if (fields.tarball.empty()) continue;
    Release release{.version = version,
                    .url = resolve_url(packument.url, fields.tarball),
                    .published = fields.published,
                    .publisher = fields.publisher,
                    .has_provenance = fields.has_provenance};
    release.filename = Url(release.url).filename();
    try {
      release.hashes = strongest(parse_integrity(fields.integrity));
      if (release.hashes.empty() && !fields.shasum.empty()) release.hashes = {make_hash("sha1", fields.shasum)};
    } catch (const Error&) {
      continue;  // no client could install it
    }
    releases.push_back(std::move(release));
  }
  return releases;
}

}  // namespace pkgward
