#include "analyzer/frontend/javascript/unit.h"

#include "analyzer/frontend/javascript/lowering.h"
#include "analyzer/frontend/javascript/state_machine.h"
#include "analyzer/support/text.h"

namespace pkgward::frontend {
namespace js {
namespace {

class ScriptUnit final : public ir::Unit {
 public:
  ScriptUnit(Dialect dialect, std::string_view text, SymbolTable& symbols, const LoweringOptions& options)
      : builder_(symbols), source_(dialect, text, builder_, options) {
    top_level_ = Lowering(source_, builder_, file_).file();
  }

  std::string_view text() const override { return source_.text(); }
  const ir::Node& top_level() override { return *top_level_; }
  const std::vector<ir::Gap>& gaps() const override { return source_.gaps(); }
  std::optional<ir::Ranges> take_inert_ranges() override { return source_.inert_ranges(); }

  const ir::Node& body(const ir::Function& function) override {
    const auto& own = static_cast<const ScriptFunction&>(function);
    if (own.body != nullptr) return *own.body;
    own.body = own.steps != nullptr ? recover_generator(builder_, *own.steps, body(*own.steps), own.attempts)
                                    : Lowering(source_, builder_, own.context).body(own);
    return *own.body;
  }

 private:
  Builder builder_;
  Source source_;
  Context file_;
  const ir::Node* top_level_ = nullptr;
};

bool declares_flow(std::string_view source) {
  constexpr size_t kHeaderBytes = 1024;
  return contains(source.substr(0, kHeaderBytes), "@flow");
}

}  // namespace
}  // namespace js

std::unique_ptr<ir::Unit> lower_javascript(Language language, std::string_view source, SymbolTable& symbols,
                                           const LoweringOptions& options) {
  const js::Dialect typed = options.jsx ? js::Dialect::kTsx : js::Dialect::kTypeScript;
  const js::Dialect dialect = language == Language::kTypeScript ? typed : js::Dialect::kJavaScript;
  auto unit = std::make_unique<js::ScriptUnit>(dialect, source, symbols, options);
  if (dialect != js::Dialect::kJavaScript || unit->gaps().empty() || !js::declares_flow(source)) return unit;
  // The TSX grammar knows most of Flow's annotations.
  auto annotated = std::make_unique<js::ScriptUnit>(js::Dialect::kTsx, source, symbols, options);
  return std::move(annotated->gaps().size() < unit->gaps().size() ? annotated : unit);
}

}  // namespace pkgward::frontend
