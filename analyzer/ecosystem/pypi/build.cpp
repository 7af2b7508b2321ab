#include <fmt/core.h>
#include <re2/re2.h>

#include "analyzer/ecosystem/formats/parsers.h"
#include "analyzer/ecosystem/pypi/layout.h"
#include "analyzer/ecosystem/pypi/read.h"
#include "analyzer/support/path.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

// What a front end calls on a backend (PEP 517 and PEP 660).
constexpr auto kBackendHooks = std::to_array<std::string_view>(
    {"get_requires_for_build_wheel", "prepare_metadata_for_build_wheel", "build_wheel", "get_requires_for_build_sdist",
     "build_sdist", "get_requires_for_build_editable", "prepare_metadata_for_build_editable", "build_editable"});

// The code of an sdist that each build backend runs. A backend's settings count whichever backend is declared,
// because one backend can wrap another.
class BuildReader {
 public:
  BuildReader(Draft& draft, const PythonLayout& layout)
      : draft_(draft), layout_(layout), pyproject_(layout.pyproject), tool_(pyproject_.root["tool"]) {}

  void read() {
    read_backend();
    read_setuptools();
    read_hatch(pyproject_, tool_["hatch"]);
    const Document hatch = read_document(draft_.package.find("hatch.toml"), Format::kToml);
    draft_.readable(hatch);
    read_hatch(hatch, hatch.root);
    read_pdm();
    read_poetry();
  }

 private:
  static EntryPoint entry(std::string name, Location where, std::string_view what) {
    return {.phase = Phase::kInstall,
            .language = Language::kPython,
            .declared = std::move(where),
            .name = std::move(name),
            .note = fmt::format("the build runs {}", shortened(what, 200))};
  }

  void enter_file(const std::string& name, std::string_view path, const Location& where, EntryPoint::Kind kind,
                  std::vector<std::string> calls = {}) {
    EntryPoint script = entry(name, where, path);
    script.kind = kind;
    script.target = normalize_path(path);
    script.calls = std::move(calls);
    if (draft_.package.find(script.target) == nullptr) {
      return draft_.observe("manifest.missing-target", where, name, script.target);
    }
    draft_.enter(std::move(script));
  }

  // setuptools writes "package.module.Name" where others write "package.module:Name".
  void enter_dotted(const char* name, std::string_view dotted, const Location& where) {
    std::string reference(trim(dotted));
    if (const size_t dot = reference.rfind('.'); !contains(reference, ":") && dot != std::string::npos)
      reference[dot] = ':';
    enter_python_reference(draft_, layout_, reference, entry(name, where, reference));
  }

  void read_backend() {
    const Setting& system = pyproject_.root["build-system"];
    const Setting& backend = system["build-backend"];
    const bool has_setup = draft_.package.find("setup.py") != nullptr;
    Location where = {has_setup ? "setup.py" : pyproject_.path.empty() ? layout_.metadata.path : pyproject_.path};
    if (backend.is_text()) where = pyproject_.at(backend);
    draft_.observe("manifest.source-build", where, backend.is_text() ? backend.text : "setuptools");
    if (has_setup) enter_file("setup.py", "setup.py", {"setup.py"}, EntryPoint::Kind::kProgram);
    if (!backend.is_text() || system["backend-path"].items.empty()) return;

    const size_t colon = backend.text.find(':');
    const std::string object = colon == std::string::npos ? "" : backend.text.substr(colon + 1) + ".";
    EntryPoint in_tree = entry("build-backend", where, backend.text);
    for (const std::string_view hook : kBackendHooks) in_tree.calls.push_back(object + std::string(hook));
    if (!enter_python_reference(draft_, layout_, backend.text.substr(0, colon), std::move(in_tree))) {
      draft_.observe("manifest.missing-target", where, "build-backend", backend.text);
    }
  }

  void read_setuptools() {
    for (const Setting& command : tool_["setuptools"]["cmdclass"].items) {
      enter_dotted("cmdclass", command.text, pyproject_.at(command));
    }
    for (const Setting& field : tool_["setuptools"]["dynamic"].items) {
      if (field["attr"]) read_attribute(field["attr"].text, pyproject_.at(field["attr"]));
    }
    const Document& config = layout_.setup_cfg;
    for (const Setting& section : config.root.items) {
      for (const Setting& option : section.items) {
        const std::string_view value = trim(option.text);
        if (value.starts_with("attr:")) read_attribute(value.substr(value.find(':') + 1), config.at(option));
        if (lowercase(option.key) != "cmdclass") continue;
        for (const std::string pairs = replace_all(value, ",", "\n"); const std::string_view pair : lines_of(pairs)) {
          enter_dotted("cmdclass", pair.substr(pair.find('=') + 1), config.at(option));
        }
      }
    }
  }

  // setuptools imports the module only if it cannot read the value as a literal.
  void read_attribute(std::string_view dotted, const Location& where) {
    dotted = trim(dotted);
    const size_t dot = dotted.rfind('.');
    const std::string_view name = dotted.substr(dot + 1);
    const std::string_view owner = dot == std::string_view::npos ? "__init__" : dotted.substr(0, dot);
    const File* file = layout_.find_module(owner);
    if (file == nullptr || assigns_only_a_literal(file->content, name)) return;
    // It loads that one file, so the packages above it run only if it imports something.
    if (is_python_extension(file->path) || contains(file->content, "import") || !is_ascii(file->content))
      return enter_dotted("attr", fmt::format("{}:{}", owner, name), where);
    enter_file("attr", file->path, where, EntryPoint::Kind::kModule, {std::string(name)});
  }

  // True only for the plainest case, so that an assignment in a string or after another one cannot pass for it.
  static bool assigns_only_a_literal(std::string_view source, std::string_view name) {
    const size_t at = source.find(name);
    if (at == std::string_view::npos || (at != 0 && source[at - 1] != '\n')) return false;
    const std::string_view before = source.substr(0, at);
    for (const std::string_view quotes : {R"(""")", "'''"}) {
      if ((before.size() - replace_all(before, quotes, "").size()) / quotes.size() % 2 != 0) return false;
    }
    if (contains(before, "\\") || (contains(before, "'''") && contains(before, R"(""")"))) return false;
    static const RE2 literal(R"(^ *= *(?:"[\w.+!-]*"|'[\w.+!-]*') *(?:#.*)?(?:\r?\n|$))");
    return RE2::PartialMatch(std::string(source.substr(at + name.size(), 200)), literal);
  }

  void read_hatch(const Document& document, const Setting& hatch) {
    const auto read_custom = [&](const Setting& custom) {
      if (!custom) return;
      const std::string path = custom["path"] ? custom["path"].text : "hatch_build.py";
      enter_file("hatch hook", path, document.at(custom), EntryPoint::Kind::kModule, {"*"});
    };
    read_custom(hatch["build"]["hooks"]["custom"]);
    read_custom(hatch["metadata"]["hooks"]["custom"]);
    for (const Setting& target : hatch["build"]["targets"].items) {
      // An install builds only the wheel, and an sdist need not carry the hooks of other targets.
      const Setting& custom = target["hooks"]["custom"];
      const std::string path = custom["path"] ? normalize_path(custom["path"].text) : "hatch_build.py";
      if (target.key == "wheel" || draft_.package.find(path) != nullptr) read_custom(custom);
    }
    const Setting& version = hatch["version"];
    if (version["source"].text != "code") return;
    enter_file("hatch version", version["path"].text, document.at(version), EntryPoint::Kind::kModule);
    const Setting& expression = version["expression"];
    if (!expression.is_text() || is_python_identifier(expression.text)) return;
    // The expression sees the file's names.
    enter_file("hatch version", version["path"].text, document.at(version), EntryPoint::Kind::kModule, {"*"});
    EntryPoint code = entry("hatch version", document.at(expression), expression.text);
    code.kind = EntryPoint::Kind::kCode;
    code.target = expression.text;
    draft_.enter(std::move(code));
  }

  void read_pdm() {
    const Setting& build = tool_["pdm"]["build"];
    if (draft_.package.find("pdm_build.py") != nullptr) {
      enter_file("pdm hook", "pdm_build.py", {"pdm_build.py"}, EntryPoint::Kind::kModule, {"*"});
    }
    for (const Setting* script : {&build["custom-hook"], &build["setup-script"], &build}) {
      if (script->is_text())
        enter_file("pdm hook", script->text, pyproject_.at(*script), EntryPoint::Kind::kModule, {"*"});
    }
    for (const char* key : {"getter", "version_format"}) {
      const Setting& function = tool_["pdm"]["version"][key];
      const std::string_view reference = std::string_view(function.text).substr(0, function.text.find('('));
      if (function.is_text()) enter_dotted("pdm version", reference, pyproject_.at(function));
    }
  }

  // Poetry either runs the script or imports it and calls `build`.
  void read_poetry() {
    const Setting& build = tool_["poetry"]["build"];
    const Setting& script = build.is_table() ? build["script"] : build;
    if (!script.is_text()) return;
    enter_file("poetry build script", script.text, pyproject_.at(script), EntryPoint::Kind::kProgram, {"build"});
  }

  Draft& draft_;
  const PythonLayout& layout_;
  const Document& pyproject_;
  const Setting& tool_;
};

}  // namespace

void read_python_build(Draft& draft, const PythonLayout& layout) { BuildReader(draft, layout).read(); }

}  // namespace pkgward
