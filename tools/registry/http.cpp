#include "tools/registry/http.h"

#include <curl/curl.h>
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include "analyzer/support/digest.h"
#include "analyzer/support/text.h"
#include "tools/base/url.h"

namespace pkgward {
namespace {

constexpr int kMostRedirects = 10;
constexpr std::chrono::milliseconds kFirstRetryWait{250};
constexpr std::chrono::seconds kLongestRetryWait{120};
// Requests in a row that got no connection, after which a host is not tried again for a while.
constexpr int kMostFailedConnections = 3;
constexpr std::chrono::seconds kDeadHostPause{10};

void* curl_symbol(const char* name) {
  static void* const library = dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);
  void* const symbol = library != nullptr ? dlsym(library, name) : nullptr;
  if (symbol == nullptr) throw HttpError(0, "fetching needs libcurl.so.4, which cannot be loaded");
  return symbol;
}

struct CurlApi {
#define PKGWARD_CURL(name) \
  decltype(&curl_##name) name = reinterpret_cast<decltype(&curl_##name)>(curl_symbol("curl_" #name))
  PKGWARD_CURL(global_init);
  PKGWARD_CURL(easy_init);
  PKGWARD_CURL(easy_cleanup);
  PKGWARD_CURL(easy_reset);
  PKGWARD_CURL(easy_setopt);
  PKGWARD_CURL(easy_getinfo);
  PKGWARD_CURL(easy_perform);
  PKGWARD_CURL(easy_strerror);
  PKGWARD_CURL(slist_append);
  PKGWARD_CURL(slist_free_all);
#undef PKGWARD_CURL
  CURLcode started = global_init(CURL_GLOBAL_DEFAULT);
};

const CurlApi& curl() {
  static const CurlApi api;
  return api;
}

struct HeadersDeleter {
  void operator()(curl_slist* list) const { curl().slist_free_all(list); }
};
using CurlHandle = std::unique_ptr<CURL, void (*)(CURL*)>;

// One request and its answer.
struct Exchange {
  template <typename Value>
  Value info(CURLINFO what) const {
    Value value{};
    curl().easy_getinfo(handle, what, &value);
    return value;
  }
  std::string text_info(CURLINFO what) const {
    const char* text = info<const char*>(what);
    return text != nullptr ? text : "";
  }

  static size_t take(char* bytes, size_t /*size*/, size_t count, void* self) {
    auto& exchange = *static_cast<Exchange*>(self);
    try {
      exchange.received += count;
      if (exchange.received > exchange.most_bytes)
        throw Error("the answer is larger than {} bytes", exchange.most_bytes);
      if (exchange.info<long>(CURLINFO_RESPONSE_CODE) == 200) exchange.sink->write({bytes, count});
      return count;
    } catch (...) {
      exchange.failure = std::current_exception();
      return 0;
    }
  }

  // A pkgward mirror says in the status line why it refuses or fails.
  static size_t take_header(char* bytes, size_t /*size*/, size_t count, void* self) {
    constexpr size_t kLongestPhrase = 1000;
    const std::string_view line(bytes, count);
    if (!line.starts_with("HTTP/")) return count;
    const size_t mark = line.find(" pkgward: ");
    static_cast<Exchange*>(self)->mirror_phrase =
        mark == std::string_view::npos ? "" : printable(trim(line.substr(mark, kLongestPhrase)));
    return count;
  }

  CURL* handle;
  const BodySink* sink;
  uint64_t most_bytes;
  uint64_t received = 0;
  std::exception_ptr failure;
  std::string mirror_phrase;
  CURLcode result = CURLE_OK;
  std::array<char, CURL_ERROR_SIZE> detail{};
};

bool is_passing_fault(CURLcode result, long status) {
  constexpr std::array kLasting = {CURLE_URL_MALFORMAT, CURLE_UNSUPPORTED_PROTOCOL, CURLE_PEER_FAILED_VERIFICATION,
                                   CURLE_SSL_CACERT_BADFILE, CURLE_SSL_CERTPROBLEM};
  if (result != CURLE_OK) return std::ranges::count(kLasting, result) == 0;
  return HttpError(status, "").is_passing();
}

std::string fault_text(const Exchange& exchange, long status) {
  if (exchange.result != CURLE_OK) {
    const std::string detail = exchange.detail[0] != 0 ? exchange.detail.data() : curl().easy_strerror(exchange.result);
    return exchange.result == CURLE_OPERATION_TIMEDOUT ? "timed out: " + detail : detail;
  }
  if (!exchange.mirror_phrase.empty()) return fmt::format("HTTP {} ({})", status, exchange.mirror_phrase);
  const std::string_view meaning = status == 401 || status == 403
                                       ? " (refused; check the credentials in .npmrc or netrc)"
                                   : status == 404 ? " (not found)"
                                   : status == 429 ? " (too many requests)"
                                                   : "";
  return fmt::format("HTTP {}{}", status, meaning);
}

}  // namespace

struct HttpClient::State {
  // A handle keeps its connections, so it goes back to the pool after use.
  std::shared_ptr<CURL> borrow() {
    const std::lock_guard lock(mutex);
    if (idle.empty()) idle.emplace_back(curl().easy_init(), curl().easy_cleanup);
    CURL* handle = idle.back().release();
    idle.pop_back();
    if (handle == nullptr) throw std::bad_alloc();
    return {handle, [this](CURL* used) {
              const std::lock_guard returning(mutex);
              idle.emplace_back(used, curl().easy_cleanup);
            }};
  }

  void perform(Exchange& exchange, const HttpRequest& request, const std::string& url,
               const std::string& credentials) const {
    std::unique_ptr<curl_slist, HeadersDeleter> headers;
    const auto add_header = [&](std::string_view name, const std::string& value) {
      if (value.find_first_of("\r\n") != std::string::npos) throw Error("the {} header holds a line break", name);
      if (!value.empty())
        headers.reset(curl().slist_append(headers.release(), fmt::format("{}: {}", name, value).c_str()));
    };
    add_header("Accept", request.accept);
    add_header("Authorization", credentials);
    if (!request.json.empty()) add_header("Content-Type", "application/json");
    const auto set = [&](CURLoption option, auto value) { curl().easy_setopt(exchange.handle, option, value); };
    curl().easy_reset(exchange.handle);
    set(CURLOPT_URL, url.c_str());
    set(CURLOPT_HTTPHEADER, headers.get());
    set(CURLOPT_USERAGENT, "pkgward");
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT, static_cast<long>(options.timeout.count()));
    set(CURLOPT_LOW_SPEED_TIME, static_cast<long>(options.timeout.count()));
    set(CURLOPT_LOW_SPEED_LIMIT, 1024L);
    set(CURLOPT_ERRORBUFFER, exchange.detail.data());
    set(CURLOPT_WRITEFUNCTION, &Exchange::take);
    set(CURLOPT_WRITEDATA, &exchange);
    set(CURLOPT_HEADERFUNCTION, &Exchange::take_header);
    set(CURLOPT_HEADERDATA, &exchange);
    if (!request.json.empty()) set(CURLOPT_POSTFIELDS, request.json.c_str());
    if (request.compressed) set(CURLOPT_ACCEPT_ENCODING, "");
    if (!options.proxy.empty()) set(CURLOPT_PROXY, options.proxy.c_str());
    if (!options.no_proxy.empty()) set(CURLOPT_NOPROXY, options.no_proxy.c_str());
    const auto set_text = [&](CURLoption option, std::string text) {
      curl_blob blob{text.data(), text.size(), CURL_BLOB_COPY};
      if (!text.empty()) set(option, &blob);
    };
    if (url.starts_with("https:")) {
      // The system's CA folder is still trusted beside these.
      set_text(CURLOPT_CAINFO_BLOB, options.authorities);
      const ClientCertificate own = options.client_certificate ? options.client_certificate(url) : ClientCertificate();
      set_text(CURLOPT_SSLCERT_BLOB, own.certificate);
      set_text(CURLOPT_SSLKEY_BLOB, own.key);
    }
    exchange.sink->start();
    exchange.result = curl().easy_perform(exchange.handle);
    set(CURLOPT_ERRORBUFFER, static_cast<char*>(nullptr));
    if (exchange.failure) std::rethrow_exception(exchange.failure);
  }

  // A circuit breaker: when the network is down, thousands of packages must not each wait for a timeout.
  void refuse_dead_host(const std::string& host) {
    const std::lock_guard lock(mutex);
    const auto found = outages.find(host);
    if (found == outages.end() || found->second.failures < kMostFailedConnections) return;
    if (std::chrono::steady_clock::now() < found->second.until) throw HttpError(0, found->second.cause);
  }

  void note_connection(const std::string& host, const std::string& failure) {
    const std::lock_guard lock(mutex);
    if (failure.empty()) {
      outages.erase(host);
    } else {
      outages[host] = {outages[host].failures + 1, std::chrono::steady_clock::now() + kDeadHostPause, failure};
    }
  }

  // Returns where a redirect leads, or nothing once the sink has the body.
  std::string fetch(const HttpRequest& request, const Url& url, const BodySink& sink, HttpResponse& response) {
    if (!url.is_http()) throw HttpError(0, "only http and https are fetched");
    refuse_dead_host(url.host);
    response.url = url.origin() + replace_all(url.path + url.query, " ", "%20");
    std::string credentials = url.userinfo.empty() ? "" : basic_authorization(percent_decoded(url.userinfo));
    // A user without a password may have one in a keyring.
    if (!contains(url.userinfo, ":") && options.authorization) {
      if (std::string known = options.authorization(response.url); !known.empty()) credentials = std::move(known);
    }
    const std::shared_ptr<CURL> handle = borrow();
    for (unsigned attempt = 0;; ++attempt) {
      Exchange exchange{handle.get(), &sink, request.most_bytes};
      perform(exchange, request, response.url, credentials);
      const long status = exchange.info<long>(CURLINFO_RESPONSE_CODE);
      if (status != 0) note_connection(url.host, "");
      response.content_type = exchange.text_info(CURLINFO_CONTENT_TYPE);
      std::string next = request.json.empty() ? exchange.text_info(CURLINFO_REDIRECT_URL) : "";
      const bool succeeded = request.json.empty() ? status == 200 : status / 100 == 2;
      if (exchange.result == CURLE_OK && (succeeded || !next.empty())) return next;
      const std::chrono::seconds asked(exchange.info<curl_off_t>(CURLINFO_RETRY_AFTER));
      if (attempt >= options.retries || !is_passing_fault(exchange.result, status) || asked > kLongestRetryWait) {
        const std::string cause = fault_text(exchange, status) +
                                  (exchange.result == CURLE_PEER_FAILED_VERIFICATION ? options.trust_advice : "");
        if (status == 0 && exchange.info<long>(CURLINFO_REQUEST_SIZE) == 0) note_connection(url.host, cause);
        throw HttpError(exchange.result == CURLE_OK ? status : 0, cause);
      }
      std::this_thread::sleep_for(
          std::max<std::chrono::milliseconds>(asked, kFirstRetryWait * (1 << std::min(attempt, 6U))));
    }
  }

  struct Outage {
    int failures = 0;
    std::chrono::steady_clock::time_point until;
    std::string cause;
  };

  HttpOptions options;
  std::mutex mutex;
  std::vector<CurlHandle> idle;
  std::map<std::string, Outage> outages;
};

HttpClient::HttpClient(HttpOptions options) : state_(new State{std::move(options)}) {}

HttpClient::~HttpClient() = default;

bool HttpClient::offline() const { return state_->options.offline; }

HttpResponse HttpClient::get(const HttpRequest& request, const BodySink* sink) {
  HttpResponse response;
  const BodySink keep{[&] { response.body.clear(); }, [&](std::string_view bytes) { response.body += bytes; }};
  try {
    if (offline()) throw HttpError(0, "it is not cached, and --offline forbids fetching");
    Url url(request.url);
    for (int hops = 0; hops <= kMostRedirects; ++hops) {
      const std::string next = state_->fetch(request, url, sink != nullptr ? *sink : keep, response);
      if (next.empty()) return response;
      const Url from = std::exchange(url, Url(next));
      if (from.scheme == "https" && url.scheme != "https")
        throw HttpError(0, "it redirects from https to " + url.scheme);
      if (from.origin() == url.origin() && url.userinfo.empty()) url.userinfo = from.userinfo;
    }
    throw HttpError(0, "too many redirects");
  } catch (const HttpError& error) {
    throw HttpError(error.status(), fmt::format("cannot fetch {}: {}", redacted(request.url), error.what()));
  }
}

std::string basic_authorization(std::string_view user_and_password) {
  return "Basic " + to_base64(std::string(user_and_password) + (contains(user_and_password, ":") ? "" : ":"));
}

}  // namespace pkgward
