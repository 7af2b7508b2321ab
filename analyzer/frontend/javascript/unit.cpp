#include "analyzer/frontend/javascript/unit.h"

#include "analyzer/frontend/javascript/lowering.h"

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

  const ir::Node& body(const ir::Function& function) override {
    const auto& own = static_cast<const ScriptFunction&>(function);
    if (own.body == nullptr) own.body = Lowering(source_, builder_, own.context).body(own);
    return *own.body;
  }

 private:
  Builder builder_;
  Source source_;
  Context file_;
  const ir::Node* top_level_ = nullptr;
};

}  // namespace
}  // namespace js

std::unique_ptr<ir::Unit> lower_javascript(Language language, std::string_view source, SymbolTable& symbols,
                                           const LoweringOptions& options) {
  const js::Dialect typed = options.jsx ? js::Dialect::kTsx : js::Dialect::kTypeScript;
  return std::make_unique<js::ScriptUnit>(language == Language::kTypeScript ? typed : js::Dialect::kJavaScript, source,
                                          symbols, options);
}

}  // namespace pkgward::frontend
