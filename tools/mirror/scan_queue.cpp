#include "tools/mirror/scan_queue.h"

#include "tools/mirror/problem.h"

namespace pkgward {
namespace {

// npm waits a minute before its last attempt.
constexpr std::chrono::seconds kUntoldFailureLifetime{90};

}  // namespace

ScanQueue::ScanQueue(unsigned threads, size_t most_queued) : most_queued_(most_queued) {
  while (threads_.size() < threads) threads_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
}

ScanQueue::~ScanQueue() {
  for (std::jthread& thread : threads_) thread.request_stop();
}

Examined ScanQueue::run(const std::string& key, std::chrono::milliseconds patience, std::function<Examined()> work) {
  std::unique_lock lock(mutex_);
  std::erase_if(untold_, [](const auto& entry) { return Clock::now() - entry.second->ended > kUntoldFailureLifetime; });
  if (const auto failed = untold_.extract(key)) std::rethrow_exception(failed.mapped()->failure);
  if (!flights_.contains(key)) {
    if (flights_.size() >= most_queued_) throw Problem(429, "too many artifacts wait for a scan; try again");
    const auto added = std::make_shared<Flight>();
    added->key = key;
    added->work = std::move(work);
    flights_[key] = added;
    waiting_.push_back(added);
    queued_.notify_one();
  }
  const std::shared_ptr<Flight> flight = flights_[key];
  ++flight->waiters;
  flight->landed.wait_for(lock, patience, [&] { return flight->result || flight->failure; });
  --flight->waiters;
  if (flight->failure) std::rethrow_exception(flight->failure);
  if (!flight->result) throw Problem(503, key + " is still being scanned; try again");
  return *flight->result;
}

size_t ScanQueue::depth() const {
  const std::lock_guard lock(mutex_);
  return flights_.size();
}

void ScanQueue::serve(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (queued_.wait(lock, stop, [&] { return !waiting_.empty(); }) && !stop.stop_requested()) {
    const std::shared_ptr<Flight> flight = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    std::optional<Examined> result;
    std::exception_ptr failure;
    try {
      result = std::exchange(flight->work, {})();
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    flight->result = std::move(result);
    flight->failure = failure;
    flight->ended = Clock::now();
    flights_.erase(flight->key);
    if (failure && flight->waiters == 0) untold_[flight->key] = flight;
    flight->landed.notify_all();
  }
}

}  // namespace pkgward
