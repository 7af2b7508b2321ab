// One benchmark for each stage of a scan, in the order in which a package meets them.

#include <benchmark/benchmark.h>

#include <sstream>

#include "analyzer/archive/reader.h"
#include "analyzer/frontend/frontend.h"
#include "analyzer/pipeline/analyzer.h"
#include "analyzer/report/writer.h"
#include "bench/stages/samples.h"

namespace pkgward {
namespace {

constexpr int kFilesInPackage = 100;

void count_bytes(benchmark::State& state, const Txtar& package) {
  int64_t bytes = 0;
  for (const File& file : package.files) bytes += static_cast<int64_t>(file.content.size());
  state.SetBytesProcessed(state.iterations() * bytes);
}

void load_rules(benchmark::State& state) {
  while (state.KeepRunning()) benchmark::DoNotOptimize(Analyzer().rules().size());
}
BENCHMARK(load_rules);

void read_archive(benchmark::State& state, Language language) {
  const Txtar sample = sample_package(language, kFilesInPackage);
  const PackedTxtar packed = pack_txtar(sample);
  while (state.KeepRunning()) benchmark::DoNotOptimize(read_package(ByteSource(packed.bytes), {.name = packed.name}));
  count_bytes(state, sample);
}
BENCHMARK_CAPTURE(read_archive, tarball, Language::kJavaScript);
BENCHMARK_CAPTURE(read_archive, wheel, Language::kPython);

void find_entry_points(benchmark::State& state, Language language) {
  const Package package = package_of_txtar(sample_package(language, kFilesInPackage));
  while (state.KeepRunning()) benchmark::DoNotOptimize(read_manifest(package));
}
BENCHMARK_CAPTURE(find_entry_points, npm, Language::kJavaScript);
BENCHMARK_CAPTURE(find_entry_points, wheel, Language::kPython);

void parse_and_lower(benchmark::State& state, Language language) {
  const std::string source = sample_source(language, 0, 1000);
  while (state.KeepRunning()) {
    SymbolTable symbols;
    benchmark::DoNotOptimize(lower(language, source, symbols, {.lazy = state.range() != 0}));
  }
  state.SetBytesProcessed(state.iterations() * static_cast<int64_t>(source.size()));
}
BENCHMARK_CAPTURE(parse_and_lower, javascript, Language::kJavaScript)->ArgName("lazy")->DenseRange(0, 1);
BENCHMARK_CAPTURE(parse_and_lower, typescript, Language::kTypeScript)->ArgName("lazy")->DenseRange(0, 1);
BENCHMARK_CAPTURE(parse_and_lower, python, Language::kPython)->ArgName("lazy")->DenseRange(0, 1);
BENCHMARK_CAPTURE(parse_and_lower, shell, Language::kShell)->ArgName("lazy")->Arg(0);

// The evaluator parses on demand, so its time includes that of the front ends.
void evaluate_package(benchmark::State& state, Language language) {
  const Analyzer analyzer({.thorough = state.range() != 0});
  const Txtar sample = sample_package(language, kFilesInPackage);
  const Package package = package_of_txtar(sample);
  analyzer.rules();
  while (state.KeepRunning()) benchmark::DoNotOptimize(analyzer.analyze(package));
  count_bytes(state, sample);
}
BENCHMARK_CAPTURE(evaluate_package, npm, Language::kJavaScript)->ArgName("thorough")->DenseRange(0, 1);
BENCHMARK_CAPTURE(evaluate_package, wheel, Language::kPython)->ArgName("thorough")->DenseRange(0, 1);

void evaluate_decoder_loop(benchmark::State& state) {
  const Analyzer analyzer;
  const Package package = package_of_txtar(sample_disguised_package(static_cast<int>(state.range())));
  if (analyzer.analyze(package).verdict != Verdict::kBlock) return state.SkipWithError("the chain was not decoded");
  while (state.KeepRunning()) benchmark::DoNotOptimize(analyzer.analyze(package));
  state.SetBytesProcessed(state.iterations() * state.range());
}
BENCHMARK(evaluate_decoder_loop)->ArgName("bytes")->Arg(1000)->Arg(10'000);

void match_facts(benchmark::State& state) {
  const Analyzer analyzer;
  std::vector<Observation> facts;
  for (uint32_t i = 0; i < 100; ++i)
    facts.push_back({"manifest.command", {"package.json", i}, "c" + std::to_string(i)});
  facts.back().subject = "node";
  if (analyzer.judge(facts).empty()) return state.SkipWithError("no rule matched");
  while (state.KeepRunning()) benchmark::DoNotOptimize(analyzer.judge(facts));
  state.SetItemsProcessed(state.iterations() * static_cast<int64_t>(facts.size()));
}
BENCHMARK(match_facts);

void write_reports(benchmark::State& state, const char* format) {
  constexpr int kReports = 100;
  const PackageReport report = Analyzer().analyze(package_of_txtar(sample_disguised_package(0)));
  while (state.KeepRunning()) {
    std::ostringstream out;
    const auto writer = make_writer(format, out, {});
    for (int i = 0; i < kReports; ++i) writer->add(report);
    writer->finish();
  }
  state.SetItemsProcessed(state.iterations() * kReports);
}
BENCHMARK_CAPTURE(write_reports, text, "text");
BENCHMARK_CAPTURE(write_reports, jsonl, "jsonl");
BENCHMARK_CAPTURE(write_reports, sarif, "sarif");
BENCHMARK_CAPTURE(write_reports, html, "html");

}  // namespace
}  // namespace pkgward
